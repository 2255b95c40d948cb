"""A folder of tile images, laid out as a slide."""

import math
import re
from pathlib import Path

import numpy as np

from asc_kedro.runtime.arrays import Integers, Pixels
from asc_kedro.slides.files import files_of
from asc_kedro.slides.formats import SlideError
from asc_kedro.slides.images import Picture, read_image
from asc_kedro.slides.levels import CorruptRegionError
from asc_kedro.slides.pixels import resize
from asc_kedro.slides.records import Source

NAMED = re.compile(r"x[a-z]*[-_=]?(\d+)\D{0,3}?y[a-z]*[-_=]?(\d+)", re.IGNORECASE)
TRAILING = re.compile(r"(\d+)[-_,] ?(\d+)\)?$")


class TileFolder:
    """Each image is a tile, or `source.cut` squared of them."""

    def __init__(self, source: Source) -> None:
        self._files, self._cut = files_of(source), source.cut

    def __len__(self) -> int:
        return len(self._files) * self._cut**2

    def layout(self) -> tuple[Integers, int]:
        """Return each tile's corner and their span: from the names, or else as a square sheet."""
        side = self._first().pixels.shape[1]
        found = [NAMED.search(file.stem) or TRAILING.search(file.stem) for file in self._files]
        corners = np.array(
            [[int(number[:9]) for number in match.groups()] for match in found if match]
        )
        if len(np.unique(corners, axis=0)) < len(found):
            across = math.ceil(math.sqrt(len(found)))
            corners = np.stack(np.divmod(np.arange(len(found)), across)[::-1], 1)
        steps = np.concatenate([np.diff(np.unique(axis)) for axis in corners.T])
        if not len(steps) or steps.min() < side / 8:
            # The names count columns and rows, not pixels.
            corners = corners * side
        elif steps.min() > side and steps.min() % side == 0 and self._cut == 1:
            side = int(steps.min())
        span = side // self._cut
        within = span * np.stack(np.divmod(np.arange(self._cut**2), self._cut)[::-1], 1)
        return (corners[:, None] + within).reshape(-1, 2).astype(np.int64), span

    def tile(self, index: int, size: int) -> Pixels:
        file, place = divmod(index, self._cut**2)
        row, column = divmod(place, self._cut)
        whole = resize(_read(self._files[file]).pixels, (size * self._cut,) * 2)
        return whole[row * size : (row + 1) * size, column * size : (column + 1) * size]

    def is_deep(self) -> bool:
        return self._first().is_deep

    def _first(self) -> Picture:
        for file in self._files:
            try:
                return _read(file)
            except CorruptRegionError:
                continue
        raise SlideError("none of the folder's images can be read")


def _read(path: Path) -> Picture:
    try:
        return read_image(path)
    except (OSError, ValueError, SyntaxError, SlideError) as error:
        raise CorruptRegionError(str(error)) from error
