"""The pixels of a tiled slide."""

from collections.abc import Callable
from functools import partial

import numpy as np

from asc_kedro.runtime.arrays import Integers, Mask, Pixels
from asc_kedro.slides.folder import TileFolder
from asc_kedro.slides.grid import Grid
from asc_kedro.slides.levels import ImageLevel, Level
from asc_kedro.slides.pixels import is_near, read_batch, read_scaled
from asc_kedro.slides.records import TiledSlide
from asc_kedro.slides.slide import open_slide
from asc_kedro.slides.stored import StoredLevel


class TileReader:
    """With `scattered`, it is for tiles far apart. It then `is_light` if it holds no pixels."""

    def __init__(self, slide: TiledSlide, scattered: bool = False) -> None:
        grid, path = slide.tiling.grid, slide.source.file
        self.coords, self._size = slide.coords(), grid.size
        self._tile: Callable[[int], Pixels]
        self.is_light = path.is_dir()
        if path.is_dir():
            self._tile = partial(TileFolder(slide.source).tile, size=grid.size)
        else:
            pyramid, scale = open_slide(path), grid.span / grid.size
            level = (pyramid.painted_level if slide.tiling.painted else pyramid.exact_level)(scale)
            self._tile = partial(_tile, level, grid, self.coords)
            if scattered and isinstance(level, StoredLevel):
                level.keep_nothing()
            self.is_light = scattered and not isinstance(level, ImageLevel)

    def read(self, indices: Integers) -> tuple[Pixels, Mask]:
        """Return those of the tiles that can be decoded, and which they are."""
        return read_batch(self._tile, indices, self._size)

    def indices_of(self, corners: Integers) -> Integers:
        """Find tiles by their coordinates. A bag's rows may be fewer, where tiles were corrupt."""
        return np.array([(self.coords == corner).all(1).argmax() for corner in corners])


def tile_at(slide: TiledSlide, corner: Integers) -> Pixels:
    """Read the one tile with these coordinates."""
    reader = TileReader(slide)
    tile: Pixels = reader.read(reader.indices_of(corner[None]))[0][0]
    return tile


def _tile(level: Level, grid: Grid, coords: Integers, index: int) -> Pixels:
    x, y = coords[index].tolist()
    if level.is_exact and level.downsample % 1 and is_near(grid.span / level.downsample, grid.size):
        return level.read(x, y, grid.size, grid.size)
    return read_scaled(level, (x, y), (grid.span, grid.span), (grid.size, grid.size))
