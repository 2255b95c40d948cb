"""Finding the tiles of one slide."""

from pathlib import Path

import numpy as np
from PIL import Image

from asc_kedro.runtime.arrays import write_arrays
from asc_kedro.slides.formats import SlideError
from asc_kedro.slides.grid import Grid
from asc_kedro.slides.overview import read_overview
from asc_kedro.slides.pixels import check_corruption
from asc_kedro.slides.records import COORDS, SUMMARY, THUMBNAIL, Source, Tiling
from asc_kedro.slides.settings import PLAUSIBLE_MPP, Mpp, TileSettings
from asc_kedro.slides.slide import TOLERANCE, Slide, open_slide
from asc_kedro.slides.tissue import tissue_share

MAX_TILES = 1_000_000
THUMBNAIL_SIDE = 1024
SNAP = 0.01
"""Scanners know their resolution no better than this, so resampling by less only blurs."""


def tile_slide(source: Source, settings: TileSettings, folder: Path) -> None:
    """Write the coordinates of the slide's tissue tiles, and its thumbnail, into `folder`."""
    slide = open_slide(source.path)
    grid = plan_grid(slide, source.mpp, settings)
    overview, corrupt = read_overview(slide, grid)
    rows, columns = np.nonzero(tissue_share(overview, settings.remove_pen) >= settings.min_tissue)
    check_corruption(corrupt, len(rows))
    if not len(rows):
        raise SlideError("no tissue was found")
    coords = np.stack([columns, rows], axis=1).astype(np.int64) * grid.span + grid.origin
    write_arrays(folder / COORDS, {"coords": coords})
    Tiling(grid=grid, count=len(coords), corrupt=corrupt).write(folder / SUMMARY)
    thumbnail = Image.fromarray(overview)
    thumbnail.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    thumbnail.save(folder / THUMBNAIL, quality=90)


def plan_grid(slide: Slide, override: Mpp | None, settings: TileSettings) -> Grid:
    """Lay tiles of the asked physical size, each a whole number of pixels at the level it is read."""
    mpp = _resolution(override or slide.mpp, settings)
    scale = settings.mpp / mpp
    if abs(scale - round(scale)) <= SNAP * scale:
        scale = round(scale)
    step = round(slide.downsamples[slide.level_index(scale)])
    span = step * round(settings.size * scale / step)
    grid = Grid(origin=slide.origin, extent=slide.extent, span=span, size=settings.size, mpp=mpp)
    if grid.rows * grid.columns > MAX_TILES:
        raise SlideError(
            f"it spans {grid.rows * grid.columns:,} tiles, and the limit is {MAX_TILES:,}. "
            "Raise tiles.size or tiles.mpp"
        )
    return grid


def _resolution(mpp: Mpp | None, settings: TileSettings) -> Mpp:
    remedy = "Give its microns per pixel in the table's mpp column"
    if mpp is None:
        raise SlideError(f"the file records no resolution. {remedy}")
    if not PLAUSIBLE_MPP[0] <= mpp <= PLAUSIBLE_MPP[1]:
        raise SlideError(f"the file claims {mpp:.4g} microns a pixel, which cannot be. {remedy}")
    if mpp > settings.mpp * TOLERANCE:
        raise SlideError(
            f"at {mpp:.4g} microns a pixel it is coarser than tiles.mpp, {settings.mpp:.4g}. "
            "Raise tiles.mpp"
        )
    return mpp
