"""TIFFs that OpenSlide misreads: OME-TIFF's SubIFDs and colour planes, 16 bits, JPEG 2000."""

import math
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC, RESUNIT, TiffPage

from asc_kedro.slides.formats import SlideError
from asc_kedro.slides.images import MAX_IMAGE_PIXELS, TOO_LARGE
from asc_kedro.slides.levels import CorruptRegionError, ImageLevel, Level, true_downsample
from asc_kedro.slides.samples import to_rgb, used_bits
from asc_kedro.slides.stored import StoredLevel
from asc_kedro.slides.tiff import check_complete, pages_of, stored_tiles, tile_samples

MICRONS_PER_INCH = 25_400
MICRONS = {
    "µm": 1,
    "\N{GREEK SMALL LETTER MU}m": 1,
    "um": 1,
    "nm": 1e-3,
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
}
TIFF_MICRONS = {RESUNIT.INCH: MICRONS_PER_INCH, RESUNIT.CENTIMETER: 1e4}
USUAL_COMPRESSIONS = (
    *(COMPRESSION.NONE, COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.LZW),
    *(COMPRESSION.DEFLATE, COMPRESSION.ADOBE_DEFLATE, COMPRESSION.PACKBITS),
)
COLOURS = ("red", "green", "blue")
SAMPLED_TILES = 16


class TiffSeries:
    """The largest image in a TIFF. `levels` holds the pages of each resolution, in RGB order."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with tifffile.TiffFile(path) as tiff:
            if not tiff.series:
                raise SlideError("the file is truncated, or holds no image")
            images = _ome_pixels(tiff)
            index = _main_image(tiff, images)
            facts = images[index] if index < len(images) else {}
            order = _colour_order(facts)
            self.levels = [_planes(tiff, level, order) for level in tiff.series[index].levels]
            first = self.levels[0][0]
            check_complete(tiff, [page for pages in self.levels for page in pages])
            reduced = sum(page.is_tiled and page.is_reduced for page in pages_of(tiff))
            self.ome_mpp = _ome_mpp(facts)
            self.is_plain = (
                first.offset == tiff.pages.first.offset
                and len(self.levels[0]) == 1
                and first.bitspersample <= 8
                and first.compression in USUAL_COMPRESSIONS
            )
            """OpenSlide, or Pillow if it has no tiles, reads the finest level rightly."""
            self.is_usual = self.is_plain and len(self.levels) <= 1 + reduced
            """They also find every level."""
        self.size = first.imagewidth, first.imagelength
        self.downsamples = tuple(
            true_downsample(self.size, (page.imagewidth, page.imagelength))
            for page, *_ in self.levels
        )

    @property
    def mpp(self) -> float:
        """0 if the file records none."""
        page = self.levels[0][0]
        unit = (
            TIFF_MICRONS.get(RESUNIT(page.resolutionunit), 0) if "XResolution" in page.tags else 0
        )
        return self.ome_mpp or unit / (page.resolution[0] or math.inf)

    def check_brightfield(self) -> None:
        pages = self.levels[0]
        channels = len(pages) * pages[0].samplesperpixel - len(pages[0].extrasamples)
        if channels not in (1, 3) or (pages[0].parent.is_qpi and len(pages) > 1):
            raise SlideError(
                f"it has {channels} separate channels, as fluorescence has, and a slide must be "
                "brightfield. Export it as RGB"
            )
        known = (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.MINISBLACK)
        if pages[0].dtype not in (np.uint8, np.uint16) or pages[0].photometric not in known:
            raise SlideError(
                f"its pixels are {pages[0].dtype}, {PHOTOMETRIC(pages[0].photometric).name}. "
                "Export it as 8-bit or 16-bit RGB"
            )

    def open_level(self, index: int) -> Level:
        pages, downsample = self.levels[index], self.downsamples[index]
        if not pages[0].is_tiled:
            return ImageLevel(to_rgb(_whole(pages), self._bits), downsample)
        samples, convert = tile_samples(self._path, pages), partial(to_rgb, bits=self._bits)
        return StoredLevel(stored_tiles(pages[0], samples, convert), downsample)

    @cached_property
    def _bits(self) -> int:
        """Judge by the coarsest level: by tiles spread over it, and by its most detailed ones."""
        pages = self.levels[-1]
        if pages[0].dtype == np.uint8:
            return 8
        if not pages[0].is_tiled:
            return used_bits(_whole(pages)[::4, ::4])
        lengths = pages[0].databytecounts[: len(pages[0].dataoffsets) // pages[0].shaped[0]]
        spread = np.linspace(0, len(lengths) - 1, SAMPLED_TILES).astype(int)
        samples, parts = tile_samples(self._path, pages), []
        for index in np.union1d(spread, np.argsort(lengths)[-4:]).tolist():
            with suppress(CorruptRegionError):
                if (tile := samples(index)) is not None:
                    parts.append(tile[::4, ::4].reshape(-1, tile.shape[2]))
        return used_bits(np.concatenate(parts)) if parts else 16


def _main_image(tiff: tifffile.TiffFile, images: list[dict[str, Any]]) -> int:
    """Take the largest series. The others are pictures of the label and the glass, or reductions."""
    areas = [series.keyframe.imagewidth * series.keyframe.imagelength for series in tiff.series]
    main, mpps = areas.index(max(areas)), [_ome_mpp(facts) for facts in images]
    if len(mpps) == len(areas) and mpps[main]:
        alike = zip(areas, mpps, strict=True)
        if (scans := sum(3 * area > areas[main] and mpp == mpps[main] for area, mpp in alike)) > 1:
            raise SlideError(f"it holds {scans} scanned regions. Export each as a file of its own")
    return main


def _planes(tiff: tifffile.TiffFile, level: Any, order: list[int]) -> list[TiffPage]:
    """Pick the pages of a level's colours, from the first focal plane and time point."""
    outer = level.shape[: level.ndim - level.keyframe.ndim]
    picks = [
        slice(None) if axis == "C" or (axis in "IQ" and count == 3) else 0
        for axis, count in zip(level.axes, outer, strict=False)
    ]
    places = np.arange(math.prod(outer)).reshape(outer)[tuple(picks)].ravel().tolist()
    if level.keyframe.samplesperpixel > 1:
        places = places[:1]
    elif len(places) == len(order):
        places = [places[channel] for channel in order]
    pages = [level.pages[place] for place in places]
    if any(page is None or page.parent is not tiff for page in pages):
        raise SlideError(
            "it is truncated, or its colours are in other files. Export it as one file"
        )
    return [page.aspage() for page in pages]


def _whole(pages: list[TiffPage]) -> NDArray[Any]:
    if pages[0].imagewidth * pages[0].imagelength > MAX_IMAGE_PIXELS:
        raise SlideError(TOO_LARGE)
    with pages[0].parent.filehandle as file:
        file.open()
        shaped = [page.asarray(squeeze=False)[:, 0] for page in pages]
    return np.concatenate([plane for planes in shaped for plane in planes], 2)


def _ome_pixels(tiff: tifffile.TiffFile) -> list[dict[str, Any]]:
    """List the Pixels element of each image in the OME-XML."""
    document: Any = tifffile.xml2dict(tiff.ome_metadata) if tiff.ome_metadata else {}
    return [image["Pixels"] for image in _listed(document.get("OME", {}).get("Image", []))]


def _ome_mpp(facts: dict[str, Any]) -> float:
    unit = MICRONS.get(facts.get("PhysicalSizeXUnit", "µm"), 0)
    return float(facts.get("PhysicalSizeX", 0)) * unit


def _colour_order(facts: dict[str, Any]) -> list[int]:
    """Find red, green and blue among channels that are named so, or by their initials."""
    names = [str(channel.get("Name")).casefold() for channel in _listed(facts.get("Channel", []))]
    for spelling in (COLOURS, [colour[0] for colour in COLOURS]):
        if sorted(names) == sorted(spelling):
            return [names.index(name) for name in spelling]
    return [0, 1, 2]


def _listed(elements: Any) -> list[Any]:
    return elements if isinstance(elements, list) else [elements]
