"""A small picture of the whole slide, aligned with its grid of tiles."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np

from asc_kedro.runtime.arrays import Pixels
from asc_kedro.runtime.cores import cores
from asc_kedro.slides.grid import Grid
from asc_kedro.slides.levels import WHITE, CorruptRegionError
from asc_kedro.slides.pixels import read_scaled
from asc_kedro.slides.slide import Slide
from asc_kedro.slides.tissue.mask import CELL

BLOCK = 2048
"""The most pixels on a side that are read at once, which bounds memory on any slide."""


def read_overview(slide: Slide, grid: Grid) -> tuple[Pixels, int]:
    """Return the overview, CELL pixels to a tile, and the number of unreadable tiles."""
    overview = np.full((grid.rows * CELL, grid.columns * CELL, 3), WHITE, np.uint8)
    coarse, fine = slide.level(grid.span / CELL), slide.level(grid.span / grid.size)
    step = max(1, int(BLOCK * coarse.downsample / grid.span))

    def paint(row: int, column: int, side: int) -> int:
        rows, columns = min(side, grid.rows - row), min(side, grid.columns - column)
        corner = grid.origin[0] + column * grid.span, grid.origin[1] + row * grid.span
        area = overview[row * CELL :, column * CELL :][: rows * CELL, : columns * CELL]
        try:
            extent, size = (columns * grid.span, rows * grid.span), (columns * CELL, rows * CELL)
            area[:] = read_scaled(coarse if side == step else fine, corner, extent, size)
        except CorruptRegionError:
            if side == 1:
                return 1
            tiles = product(range(row, row + rows), range(column, column + columns))
            return sum(paint(*tile, 1) for tile in tiles)
        return 0

    blocks = product(range(0, grid.rows, step), range(0, grid.columns, step))
    with ThreadPoolExecutor(min(cores(), 8)) as pool:
        corrupt = list(pool.map(lambda block: paint(block[0], block[1], step), blocks))
    return overview, sum(corrupt)
