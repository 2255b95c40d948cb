"""Any part of a slide at any magnification, read from the slide's file."""

import math
from functools import cache
from itertools import product

import numpy as np

from asc_kedro.runtime.arrays import Pixels
from asc_kedro.slides.folder import TileFolder
from asc_kedro.slides.formats import SlideError
from asc_kedro.slides.grid import Grid
from asc_kedro.slides.levels import WHITE, CorruptRegionError, Level
from asc_kedro.slides.pixels import read_scaled
from asc_kedro.slides.records import Source
from asc_kedro.slides.slide import open_slide

PIECE = 512
"""The side of the square pictures from which the viewer assembles a view."""
MAX_SHRINK = 8
"""A view is never shrunk further from a stored level, since it would read much of the file."""
BLOCK = 1024
"""The most pixels on a side that are read at once."""


class Pyramid:
    """`steps` are the downsamples, powers of two, at which the slide can be shown quickly."""

    def __init__(self, source: Source, grid: Grid) -> None:
        self._grid = grid
        if not source.file.exists():
            raise SlideError("there is no such file")
        if source.file.is_dir():
            images = FolderLevel(source)
            self._downsamples: tuple[float, ...] = (1.0,)
            self._index, self._level = (lambda step: 0), (lambda index: images)
        else:
            slide = open_slide(source.file)
            if slide.whole != grid.whole:
                raise SlideError("it is not the file that was scored: its size differs")
            self._downsamples = slide.downsamples
            self._index, self._level = slide.level_index, cache(slide.open_level)  # type: ignore[assignment]
        powers = range(max(0, math.ceil(math.log2(max(grid.extent) / PIECE))) + 1)
        self.steps = [2**power for power in powers if self.is_quick(2**power)]

    def piece(self, step: int, column: int, row: int) -> Pixels:
        """Read one square of the grid that begins at the scanned area's corner."""
        side, (left, top) = PIECE * step, self._grid.origin
        return self.square(left + column * side, top + row * side, side, PIECE)

    def square(self, x: int, y: int, side: int, size: int) -> Pixels:
        """Read the level-0 square at (x, y) as a picture of `size` pixels a side."""
        level: Level = self._level(self._index(side / size))
        parts = math.ceil(side / level.downsample / BLOCK)
        edges = np.linspace(0, size, parts + 1).round().astype(int).tolist()
        pixels = np.empty((size, size, 3), np.uint8)
        for across, down in product(range(parts), repeat=2):
            (left, right), (top, bottom) = edges[across : across + 2], edges[down : down + 2]
            shape = right - left, bottom - top
            corner = x + left * side // size, y + top * side // size
            extent = shape[0] * side // size, shape[1] * side // size
            pixels[top:bottom, left:right] = read_scaled(level, corner, extent, shape)
        return pixels

    def is_quick(self, step: float) -> bool:
        """Tell whether a picture at this downsample reads only a small part of the file."""
        stored = self._downsamples[self._index(step)]
        return round(min(step, max(self._grid.extent) / PIECE) / stored) <= MAX_SHRINK


class FolderLevel:
    """A folder of tile images, laid out as the study laid it out."""

    downsample, is_exact = 1.0, True

    def __init__(self, source: Source) -> None:
        self._images = TileFolder(source)
        self._coords, self._span = self._images.layout()

    def read(self, x: int, y: int, width: int, height: int) -> Pixels:
        span, corners = self._span, self._coords - (x, y)
        padded = np.full((height + 2 * span, width + 2 * span, 3), WHITE, np.uint8)
        for index in np.flatnonzero(
            ((corners > -span) & (corners < (width, height))).all(1)
        ).tolist():
            left, top = corners[index] + span
            try:
                padded[top : top + span, left : left + span] = self._images.tile(index, span)
            except CorruptRegionError:
                continue
        return padded[span:-span, span:-span]
