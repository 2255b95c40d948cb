"""A folder of results, as the viewer reads it. A run may replace it at any time."""

from functools import lru_cache
from pathlib import Path
from threading import Lock

from asc_kedro.report.layers import Layers
from asc_kedro.report.listing import INDEX, Listed, Listing, layers_file
from asc_kedro.runtime.errors import UserError, listing
from asc_kedro.slides.formats import SlideError
from asc_kedro.slides.pyramid import Pyramid

OPEN_SLIDES = 2
"""Each open slide may cache some hundred megabytes of pixels."""


class UnknownSlideError(UserError):
    """The folder's results have no such slide."""


class Results:
    def __init__(self, folder: Path) -> None:
        if not (folder / INDEX).is_file():
            raise UserError(_nothing_to_view(folder))
        self.folder, self._opening = folder, Lock()
        self._read = lru_cache(1)(self._read_index)
        self._open = lru_cache(OPEN_SLIDES)(Pyramid)
        self.listing()

    def listing(self) -> Listing:
        return self._current()[0]

    def slide(self, slide_id: str) -> Listed:
        if not (slide := self._current()[1].get(slide_id)):
            raise UnknownSlideError(f"The results in {self.folder} have no slide {slide_id}.")
        return slide

    def layers(self, slide: Listed) -> Layers:
        path = self.folder / layers_file(slide.layers or "")
        if not path.is_file():
            raise UnknownSlideError(f"{path} is missing. Run again to restore it.")
        return Layers.read(path)

    def pyramid(self, slide: Listed) -> Pyramid:
        if not slide.source or not slide.grid:
            raise UnknownSlideError(f"{slide.slide_id} has features, but no slide file.")
        try:
            with self._opening:
                return self._open(slide.source, slide.grid)
        except SlideError as error:
            raise SlideError(f"{slide.source.file} cannot be shown: {error}.") from None

    def _current(self) -> tuple[Listing, dict[str, Listed]]:
        return self._read((self.folder / INDEX).stat().st_mtime_ns)

    def _read_index(self, changed: int) -> tuple[Listing, dict[str, Listed]]:
        try:
            found = Listing.read(self.folder / INDEX)
        except (ValueError, KeyError):
            raise UserError(
                f"{self.folder / INDEX} is damaged. Delete it, and run again."
            ) from None
        return found, {slide.slide_id: slide for slide in found.slides}


def _nothing_to_view(folder: Path) -> str:
    if (folder / "predictions.csv").exists():
        return (
            f"{folder} has no {INDEX}, which the viewer reads. Run the study or the prediction "
            "again to write it; finished work is not repeated."
        )
    patterns = (f"*/{INDEX}", f"*/*/{INDEX}", f"data/08_reporting/*/{INDEX}")
    below = sorted(
        {str(index.parents[1]) for pattern in patterns for index in folder.glob(pattern)}
    )
    choices = f" These are:\n{listing(below)}" if below else ""
    return f"{folder} is not the folder of a finished study or prediction.{choices}"
