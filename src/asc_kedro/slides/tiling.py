"""Finding the tiles of one slide."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from asc_kedro.runtime.arrays import Integers, Pixels, read_arrays, write_arrays
from asc_kedro.runtime.store import Entry
from asc_kedro.slides.folder import TileFolder
from asc_kedro.slides.formats import SlideError
from asc_kedro.slides.grid import Grid
from asc_kedro.slides.overview import read_overview
from asc_kedro.slides.pixels import check_corruption, is_near, read_batch
from asc_kedro.slides.records import COORDS, MAX_TILES, SUMMARY, THUMBNAIL, Imported, Source, Tiling
from asc_kedro.slides.settings import PLAUSIBLE_MPP, Mpp, TileSettings
from asc_kedro.slides.slide import TOLERANCE, Slide, open_slide
from asc_kedro.slides.tissue.mask import tissue_share

THUMBNAIL_SIDE = 1024


class Found(NamedTuple):
    grid: Grid
    coords: Integers
    overview: Pixels
    corrupt: int
    painted: bool = False
    resampled: bool = False
    """Whether OpenSlide's `read_region` would give other pixels than ours."""


def tile_slide(
    source: Source,
    settings: TileSettings,
    imported: Imported | None,
    earlier: Callable[[], Entry | None],
    folder: Path,
) -> None:
    """Write the coordinates of the slide's tiles, and its thumbnail, into `folder`.

    If an `earlier` revision stored the very same tiles, its files are copied. The result then has
    the hash by which the slide's bags are stored, and it need not be embedded again.
    """
    if source.file.is_dir():
        found = _in_folder(source, settings)
    elif imported:
        found = _as_imported(source, settings, imported)
    else:
        found = _on_tissue(source, settings)
    check_corruption(found.corrupt, len(found.coords))
    if not len(found.coords):
        inked = (tissue_share(found.overview, remove_pen=False) >= settings.min_tissue).any()
        hint = ", only blue or green. If that is stain and not pen, set tiles.remove_pen=false"
        raise SlideError(f"no tissue was found{hint if inked else ''}")
    tiling = Tiling(
        grid=found.grid, count=len(found.coords), corrupt=found.corrupt, painted=found.painted
    )
    if not found.resampled and (entry := earlier()) and _holds(entry, tiling, found.coords):
        for name in (COORDS, SUMMARY, THUMBNAIL):
            shutil.copyfile(entry.folder / name, folder / name)
        return
    write_arrays(folder / COORDS, {"coords": found.coords})
    tiling.write(folder / SUMMARY)
    thumbnail = Image.fromarray(found.overview)
    thumbnail.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    thumbnail.save(folder / THUMBNAIL, quality=90)


def _holds(entry: Entry, tiling: Tiling, coords: Integers) -> bool:
    stored = read_arrays(entry.folder / COORDS)["coords"]
    return Tiling.read(entry.folder / SUMMARY) == tiling and np.array_equal(stored, coords)


def _on_tissue(source: Source, settings: TileSettings) -> Found:
    slide = open_slide(source.file)
    grid = plan_grid(slide, source.mpp, settings)
    overview, corrupt = read_overview(slide, grid)
    rows, columns = np.nonzero(tissue_share(overview, settings.remove_pen) >= settings.min_tissue)
    coords = np.stack([columns, rows], axis=1).astype(np.int64) * grid.span + grid.origin
    return Found(grid, coords, overview, corrupt, resampled=slide.is_resampled(grid, coords))


def _as_imported(source: Source, settings: TileSettings, imported: Imported) -> Found:
    """Take the tiles that another tool chose. Without a size of theirs, they are as large as ours."""
    slide, coords, facts = open_slide(source.file), imported.coords(), imported.facts
    if coords is None:
        raise SlideError(
            "its features have no coordinates. Give the slide or the features, not both"
        )
    mpp = _resolution(source.mpp or slide.mpp)
    unit = mpp if facts.microns else 1
    if facts.span:
        span = round(facts.span / unit)
        grid = slide.grid(span, min(settings.size, span), mpp)
    else:
        grid = plan_grid(slide, mpp, settings)
    corners = np.rint(coords / unit).astype(np.int64)
    if corners.min() < 0 or (corners >= grid.whole).any():
        raise SlideError("its features' coordinates lie outside the slide. Are they this slide's?")
    resampled = slide.is_resampled(grid, corners)
    return Found(grid, corners, *read_overview(slide, grid), facts.painted and resampled, resampled)


def _in_folder(source: Source, settings: TileSettings) -> Found:
    """Take every image. Nothing records their resolution, so they count as being at tiles.mpp."""
    images = TileFolder(source)
    if len(images) > MAX_TILES:
        raise SlideError(f"it has {len(images):,} tiles, and the limit is {MAX_TILES:,}")
    coords, span = images.layout()
    (left, top), (right, bottom) = coords.min(0).tolist(), (coords.max(0) + span).tolist()
    mpp = Mpp(settings.mpp * settings.size / span)
    extent = right - left, bottom - top
    grid = Grid(
        whole=(right, bottom),
        origin=(left, top),
        extent=extent,
        span=span,
        size=settings.size,
        mpp=mpp,
    )
    scale = min(1, THUMBNAIL_SIDE / (span * max(grid.rows, grid.columns)))
    cell = max(1, round(span * scale))
    small, readable = read_batch(partial(images.tile, size=cell), np.arange(len(images)), cell)
    sheet = Image.new(
        "RGB", (int(grid.columns * span * scale) or 1, int(grid.rows * span * scale) or 1), "white"
    )
    for tile, (x, y) in zip(
        small, np.rint((coords[readable] - grid.origin) * scale).astype(int).tolist(), strict=True
    ):
        sheet.paste(Image.fromarray(tile), (x, y))
    check_corruption(int((~readable).sum()), len(small))
    return Found(grid, coords, np.asarray(sheet), 0, resampled=images.is_deep())


def plan_grid(slide: Slide, override: Mpp | None, settings: TileSettings) -> Grid:
    """Lay tiles of the asked physical size, each a whole number of pixels at the level it is read."""
    mpp = _resolution(override or slide.mpp)
    if mpp > settings.mpp * TOLERANCE:
        raise SlideError(
            f"at {mpp:.4g} microns a pixel it is coarser than tiles.mpp, {settings.mpp:.4g}. "
            "Raise tiles.mpp"
        )
    scale = settings.mpp / mpp
    if is_near(scale, round(scale)):
        scale = round(scale)
    step = round(slide.downsamples[slide.level_index(scale)])
    span = step * round(settings.size * scale / step)
    grid = slide.grid(span, settings.size, mpp)
    if grid.rows * grid.columns > MAX_TILES:
        raise SlideError(
            f"it spans {grid.rows * grid.columns:,} tiles, and the limit is {MAX_TILES:,}. "
            "Raise tiles.size or tiles.mpp"
        )
    return grid


def _resolution(mpp: Mpp | None) -> Mpp:
    remedy = "Give its microns per pixel in the table's mpp column"
    if mpp is None:
        raise SlideError(f"the file records no resolution. {remedy}")
    if not PLAUSIBLE_MPP[0] <= mpp <= PLAUSIBLE_MPP[1]:
        raise SlideError(f"the file claims {mpp:.4g} microns a pixel, which cannot be. {remedy}")
    return mpp
