"""The pixels of a tiled slide."""

from asc_kedro.runtime.arrays import Integers, Mask, Pixels
from asc_kedro.slides.pixels import read_batch, read_scaled
from asc_kedro.slides.records import TiledSlide
from asc_kedro.slides.slide import open_slide


class TileReader:
    def __init__(self, slide: TiledSlide) -> None:
        self.coords = slide.coords()
        self._grid = grid = slide.tiling.grid
        self._level = open_slide(slide.path).level(grid.span / grid.size)

    def read(self, indices: Integers) -> tuple[Pixels, Mask]:
        """Return those of the tiles that can be decoded, and which they are."""
        return read_batch(self._tile, indices, self._grid.size)

    def _tile(self, index: int) -> Pixels:
        (x, y), span, size = self.coords[index].tolist(), self._grid.span, self._grid.size
        return read_scaled(self._level, (x, y), (span, span), (size, size))
