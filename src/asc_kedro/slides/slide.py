"""Opening a slide, whatever its format."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import openslide
import tifffile

from asc_kedro.runtime.arrays import Integers
from asc_kedro.runtime.progress import quiet
from asc_kedro.slides.dicom import dicom_tiles
from asc_kedro.slides.formats import IMAGE_SUFFIXES, TIFF_SUFFIXES, SlideError
from asc_kedro.slides.grid import Grid
from asc_kedro.slides.images import read_image
from asc_kedro.slides.levels import ImageLevel, Level, OpenSlideLevel, PaintedLevel, true_downsample
from asc_kedro.slides.series import MICRONS_PER_INCH, TiffSeries
from asc_kedro.slides.settings import Mpp
from asc_kedro.slides.stored import StoredTiles, fastest_level
from asc_kedro.slides.tiff import check_complete, tiff_tiles

GENERIC = "generic-tiff"
TIFF_VENDORS = ("aperio", "philips", "argos", "huron", GENERIC)
CACHE_BYTES = 64 * 2**20
TOLERANCE = 1.04
"""How much coarser than asked a resolution may be."""


@dataclass(frozen=True)
class Slide:
    """The scanned area, in level-0 pixels, and the levels of the pyramid."""

    whole: tuple[int, int]
    origin: tuple[int, int]
    extent: tuple[int, int]
    mpp: Mpp | None
    downsamples: tuple[float, ...]
    open_level: Callable[[int], Level]
    painted_downsamples: tuple[float, ...]
    """Of the levels that OpenSlide or Pillow read, as they reckon them."""
    open_painted: Callable[[int], Level]

    def level_index(self, downsample: float) -> int:
        """Find the coarsest level that is at least as fine as `downsample`."""
        fine = [i for i, step in enumerate(self.downsamples) if step <= downsample * TOLERANCE]
        return max(fine, default=0)

    def grid(self, span: int, size: int, mpp: Mpp) -> Grid:
        return Grid(
            whole=self.whole, origin=self.origin, extent=self.extent, span=span, size=size, mpp=mpp
        )

    def level(self, downsample: float) -> Level:
        return self.open_level(self.level_index(downsample))

    def exact_level(self, downsample: float) -> Level:
        """Go to finer levels until one can be read without blur, as level 0 always can."""
        levels = map(self.open_level, range(self.level_index(downsample), -1, -1))
        return next(level for level in levels if level.is_exact)

    def painted_level(self, downsample: float) -> Level:
        """Open the level as other tools read it."""
        coarsest = max(0, len(self.painted_downsamples) - 1)
        return self.open_painted(min(self.level_index(downsample), coarsest))

    def is_resampled(self, grid: Grid, coords: Integers) -> bool:
        """Tell whether other tools get other pixels for these tiles than those that are stored."""
        index, painted = self.level_index(grid.span / grid.size), self.painted_downsamples
        return index >= len(painted) or bool((coords % painted[index]).any())


@contextmanager
def _as_slide_errors() -> Iterator[None]:
    """Libraries raise nearly anything on a damaged file, which must not stop the other slides."""
    try:
        with quiet():
            yield
    except (SlideError, MemoryError):
        raise
    except Exception as error:
        raise SlideError(f"the file is truncated or unreadable ({error})") from error


@_as_slide_errors()
def open_slide(path: Path) -> Slide:
    vendor, suffix = openslide.OpenSlide.detect_format(path), path.suffix.lower()
    if vendor == GENERIC or (not vendor and suffix in TIFF_SUFFIXES):
        return _open_tiff(path, is_tiled=bool(vendor))
    if vendor:
        return _open_pyramid(path)
    if suffix in IMAGE_SUFFIXES:
        return _open_image(path)
    raise SlideError("the file is truncated, or in no format that OpenSlide reads")


def _open_tiff(path: Path, is_tiled: bool) -> Slide:
    series = TiffSeries(path)
    if series.is_usual:
        return (_open_pyramid if is_tiled else _open_image)(path, series.ome_mpp)
    series.check_brightfield()
    open_level = _as_slide_errors()(series.open_level)
    return Slide(
        whole=series.size,
        origin=(0, 0),
        extent=series.size,
        mpp=Mpp(series.mpp) or None,
        downsamples=series.downsamples,
        open_level=open_level,
        painted_downsamples=(1.0,) if series.is_plain else (),
        open_painted=open_level,
    )


def _open_pyramid(path: Path, mpp: float = 0) -> Slide:
    handle = openslide.OpenSlide(path)
    handle.set_cache(_shared_cache())
    properties, vendor = handle.properties, handle.properties["openslide.vendor"]
    if vendor in TIFF_VENDORS and vendor != GENERIC:
        with tifffile.TiffFile(path) as tiff:
            check_complete(tiff)
    downsamples = tuple(
        step if step.is_integer() else true_downsample(handle.dimensions, size)
        for step, size in zip(handle.level_downsamples, handle.level_dimensions, strict=True)
    )

    def open_painted(index: int) -> PaintedLevel:
        return PaintedLevel(path, handle, index)

    @_as_slide_errors()
    def open_level(index: int) -> Level:
        level = OpenSlideLevel(open_painted(index), downsamples[index])
        candidates = _stored_tiles(path, vendor, handle.level_dimensions[index])
        # OpenSlide paints the tiles that Aperio's scanners leave out from a finer level.
        return fastest_level(candidates, level, has_gaps=vendor == "aperio")

    whole = {"x": 0, "y": 0, "width": handle.dimensions[0], "height": handle.dimensions[1]}
    x, y, width, height = (int(properties.get(f"openslide.bounds-{k}", whole[k])) for k in whole)
    return Slide(
        whole=handle.dimensions,
        origin=(x, y),
        extent=(width, height),
        mpp=Mpp(mpp or float(properties.get("openslide.mpp-x", 0))) or None,
        downsamples=downsamples,
        open_level=open_level,
        painted_downsamples=handle.level_downsamples,
        open_painted=open_painted,
    )


@cache
def _shared_cache() -> openslide.OpenSlideCache:
    """One cache for all slides, so that many can stay open."""
    return openslide.OpenSlideCache(CACHE_BYTES)


def _stored_tiles(path: Path, vendor: str, size: tuple[int, int]) -> Iterable[StoredTiles]:
    if vendor == "dicom":
        return dicom_tiles(path, size)
    return tiff_tiles(path, size) if vendor in TIFF_VENDORS else ()


def _open_image(path: Path, mpp: float = 0) -> Slide:
    picture = read_image(path)
    size, level = (picture.pixels.shape[1], picture.pixels.shape[0]), ImageLevel(picture.pixels)
    return Slide(
        whole=size,
        origin=(0, 0),
        extent=size,
        mpp=Mpp(mpp or (MICRONS_PER_INCH / picture.dpi if picture.dpi > 0 else 0)) or None,
        downsamples=(1.0,),
        open_level=lambda index: level,
        painted_downsamples=() if picture.is_deep else (1.0,),
        open_painted=lambda index: level,
    )
