"""Tiling a cohort, slide by slide, through the store."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Job
from asc_kedro.slides.contents import hash_contents
from asc_kedro.slides.files import files_of, located
from asc_kedro.slides.records import SUMMARY, Source, TiledSlide, Tiles, Tiling
from asc_kedro.slides.settings import TileSettings
from asc_kedro.slides.tiling import tile_slide


def tile_slides(
    sources: Sequence[Source],
    settings: TileSettings,
    runtime: Runtime,
    imports: Tiles | None = None,
) -> Tiles:
    """Tile every slide that can be, and give the reason for each that cannot.

    A slide whose features are among `imports` takes its tiles from them.
    """
    imports = imports or Tiles()
    given = {
        source.slide_id: source
        for source in sources
        if source.path and source.slide_id not in imports.failures
    }
    files = {name: partial(files_of, source) for name, source in given.items()}
    contents, failures = hash_contents(files, runtime.artifacts)
    given = {name: located(given[name]) for name in contents}

    def job(name: str) -> Job:
        source, imported = given[name], imports.imported.get(name)
        inputs: dict[str, object] = {
            "slide": contents[name],
            "mpp": source.mpp,
            "settings": settings.model_dump(exclude={"stamp_microns"}),
        }
        if imported:
            inputs["features"] = imported.entry.digest
        if source.file.is_dir():
            inputs["images"] = [source.cut, *(file.name for file in files[name]())]
        earlier = partial(runtime.artifacts.find, Job("tiles", 1, inputs, Path.touch))
        return Job("tiles", 2, inputs, partial(tile_slide, source, settings, imported, earlier))

    slides = {}
    for name, result in zip(
        contents, runtime.attempt_all(map(job, contents), "Finding tissue"), strict=True
    ):
        if isinstance(result, UserError):
            failures[name] = str(result)
        else:
            tiling = Tiling.read(result.folder / SUMMARY)
            slides[name] = TiledSlide(
                source=given[name], content=contents[name], tiling=tiling, entry=result
            )
    imported = {name: bag for name, bag in imports.imported.items() if name not in failures}
    return Tiles(slides=slides, imported=imported, failures=imports.failures | failures)
