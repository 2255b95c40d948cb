"""The tiles of a TIFF's pages."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC, TiffPage

from asc_kedro.runtime.arrays import Pixels
from asc_kedro.slides.formats import SlideError
from asc_kedro.slides.samples import to_rgb
from asc_kedro.slides.stored import Segments, StoredTiles, jpeg_decoder

YCBCR = np.array([[1, 0, 1.402], [1, -0.34414, -0.71414], [1, 1.772, 0]], np.float32)

Samples = Callable[[int], NDArray[Any] | None]
"""Decodes a tile to (height, width, channels), or gives None if the file leaves it out."""


def tiff_tiles(path: Path, size: tuple[int, int]) -> Iterator[StoredTiles]:
    """Yield each reading of each tiled page of this size, for comparison with OpenSlide's."""
    with tifffile.TiffFile(path) as tiff:
        for page in pages_of(tiff):
            is_level = page.is_tiled and (page.imagewidth, page.imagelength) == size
            if is_level and page.dtype == np.uint8 and page.samplesperpixel <= 4:
                samples = tile_samples(path, [page])
                yield stored_tiles(page, samples, partial(to_rgb, bits=8))
                if page.compression == COMPRESSION.APERIO_JP2000_YCBC:
                    yield stored_tiles(page, samples, _from_ycbcr)


def stored_tiles(
    page: TiffPage, samples: Samples, convert: Callable[[NDArray[Any]], Pixels]
) -> StoredTiles:
    def decode(index: int) -> Pixels | None:
        tile = samples(index)
        return None if tile is None else convert(tile)

    size, tile = (page.imagewidth, page.imagelength), (page.tilewidth, page.tilelength)
    return StoredTiles(size, tile, decode, page.databytecounts)


def tile_samples(path: Path, pages: Sequence[TiffPage]) -> Samples:
    """Join a tile's colours, whether they are interleaved, in planes, or on pages of their own."""
    planes = []
    for page in pages:
        segments, decode = Segments(path, page.dataoffsets, page.databytecounts), _decoder(page)
        count = len(page.dataoffsets)
        planes += [(segments, decode, first) for first in range(0, count, count // page.shaped[0])]

    def read(index: int) -> NDArray[Any] | None:
        tiles = (
            part.decoded(partial(decode, at + index), at + index) for part, decode, at in planes
        )
        present = [tile for tile in tiles if tile is not None]
        if len(present) < len(planes):
            return None
        return present[0] if len(present) == 1 else np.concatenate(present, 2)

    return read


def pages_of(tiff: tifffile.TiffFile) -> list[TiffPage]:
    return [frame.aspage() for frame in tiff.pages]


def check_complete(tiff: tifffile.TiffFile, nested: Sequence[TiffPage] = ()) -> None:
    """Refuse a TIFF whose pixels or pages run past its end: it opens, and fails or misleads later."""
    file, pages = tiff.filehandle, [*pages_of(tiff), *nested]
    end = max(np.add(page.dataoffsets, page.databytecounts).max() for page in pages)
    file.seek(tiff.pages.next_page_offset or 0)
    link = file.read(tiff.tiff.offsetsize)
    end = max(end, int.from_bytes(link, "little" if tiff.byteorder == "<" else "big"))
    if end > (size := file.size):
        raise SlideError(
            f"the file is truncated: it has {size:,} of at least {end:,} bytes. Copy it again"
        )


def _decoder(page: TiffPage) -> Callable[[int, bytes], NDArray[Any]]:
    tables = page.jpegtables
    if page.compression == COMPRESSION.JPEG and page.shaped[-1] == 3 and page.dtype == np.uint8:
        jpeg = jpeg_decoder(page.photometric == PHOTOMETRIC.RGB, tables)
        return lambda index, data: jpeg(data)
    decode: Any = page.decode
    return lambda index, data: decode(data, index, jpegtables=tables)[0][0]


def _from_ycbcr(samples: NDArray[Any]) -> Pixels:
    rgb = (samples - np.array([0, 128, 128], np.float32)) @ YCBCR.T
    return np.asarray(np.rint(rgb).clip(0, 255), np.uint8)
