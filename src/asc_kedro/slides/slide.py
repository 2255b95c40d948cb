"""Opening a slide, whatever its format."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import openslide
import tifffile
from PIL import Image

from asc_kedro.runtime.progress import quiet
from asc_kedro.slides.formats import IMAGE_SUFFIXES, SlideError
from asc_kedro.slides.grid import Grid
from asc_kedro.slides.levels import ImageLevel, Level, OpenSlideLevel, on_white
from asc_kedro.slides.settings import Mpp
from asc_kedro.slides.tiff import check_complete, fastest_level

MAX_IMAGE_PIXELS = 150_000_000
TIFF_VENDORS = ("aperio", "generic-tiff", "philips")
MICRONS_PER_INCH = 25_400
MICRONS_PER_UNIT = {"µm": 1.0, "um": 1.0, "nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6}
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

    def level_index(self, downsample: float) -> int:
        """Find the coarsest level that is at least as fine as `downsample`."""
        fine = [i for i, own in enumerate(self.downsamples) if own <= downsample * TOLERANCE]
        return max(fine, default=0)

    def grid(self, span: int, size: int, mpp: Mpp) -> Grid:
        return Grid(
            whole=self.whole, origin=self.origin, extent=self.extent, span=span, size=size, mpp=mpp
        )

    def level(self, downsample: float) -> Level:
        return self.open_level(self.level_index(downsample))


def open_slide(path: Path) -> Slide:
    try:
        if openslide.OpenSlide.detect_format(path):
            return _open_pyramid(path)
        if path.suffix.lower() in IMAGE_SUFFIXES:
            return _open_image(path)
    except (openslide.OpenSlideError, tifffile.TiffFileError, OSError, ValueError) as error:
        raise SlideError(f"the file is truncated or unreadable ({error})") from error
    raise SlideError("the file is truncated, or in no format that OpenSlide reads")


def _open_pyramid(path: Path) -> Slide:
    handle = openslide.OpenSlide(path)
    properties = handle.properties
    is_tiff = properties["openslide.vendor"] in TIFF_VENDORS
    if is_tiff:
        check_complete(path)

    def open_level(index: int) -> Level:
        level = OpenSlideLevel(path, handle, index)
        return fastest_level(path, handle.level_dimensions[index], level) if is_tiff else level

    whole = {"x": 0, "y": 0, "width": handle.dimensions[0], "height": handle.dimensions[1]}
    x, y, width, height = (int(properties.get(f"openslide.bounds-{k}", whole[k])) for k in whole)
    mpp = (_ome_mpp(path) if is_tiff else None) or float(properties.get("openslide.mpp-x", 0))
    return Slide(
        handle.dimensions,
        (x, y),
        (width, height),
        Mpp(mpp) or None,
        handle.level_downsamples,
        open_level,
    )


def _open_image(path: Path) -> Slide:
    too_large = SlideError(
        f"an image without tiles may have {MAX_IMAGE_PIXELS:,} pixels at most. "
        "Convert it to a tiled TIFF"
    )
    try:
        with quiet(), Image.open(path) as image:
            if image.width * image.height > MAX_IMAGE_PIXELS:
                raise too_large
            dpi, is_tiff = float(image.info.get("dpi", (0,))[0]), image.format == "TIFF"
            pixels = on_white(image)
    except Image.DecompressionBombError:
        raise too_large from None
    mpp = (_ome_mpp(path) if is_tiff else None) or (MICRONS_PER_INCH / dpi if dpi > 0 else 0)
    extent = pixels.shape[1], pixels.shape[0]
    return Slide(
        extent, (0, 0), extent, Mpp(mpp) or None, (1.0,), partial(_only_level, ImageLevel(pixels))
    )


def _only_level(level: Level, index: int) -> Level:
    return level


def _ome_mpp(path: Path) -> float | None:
    with tifffile.TiffFile(path) as tiff:
        if not tiff.ome_metadata:
            return None
        images: Any = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]
    pixels = (images[0] if isinstance(images, list) else images)["Pixels"]
    unit = MICRONS_PER_UNIT.get(pixels.get("PhysicalSizeXUnit", "µm"), 0)
    return float(pixels.get("PhysicalSizeX", 0)) * unit
