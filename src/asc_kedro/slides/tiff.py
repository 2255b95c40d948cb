"""Reading a JPEG-tiled TIFF's own tiles, several times faster than through OpenSlide."""

import threading
import weakref
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import simplejpeg
import tifffile

from asc_kedro.runtime.arrays import Pixels
from asc_kedro.slides.formats import SlideError
from asc_kedro.slides.levels import WHITE, CorruptRegionError, Level

CACHE_BYTES = 256 * 2**20
START = b"\xff\xd8"
# An Adobe segment with transform 0. Without it a decoder takes Aperio's RGB for YCbCr.
STORED_AS_RGB = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"


class TiffLevel:
    def __init__(self, path: Path, page: tifffile.TiffPage, fallback: Level) -> None:
        self.downsample = fallback.downsample
        self._fallback = fallback
        self._width, self._height = page.imagewidth, page.imagelength
        self._tile_width, self._tile_height = page.tilewidth, page.tilelength
        self._across = -(-self._width // self._tile_width)
        self._offsets, self._lengths = page.dataoffsets, page.databytecounts
        colours = STORED_AS_RGB if page.photometric == tifffile.PHOTOMETRIC.RGB else b""
        self._header = START + colours + (page.jpegtables or b"")[2:-2]
        self._file, self._lock = path.open("rb", buffering=0), threading.Lock()
        weakref.finalize(self, self._file.close)
        # Our tiles rarely line up with the file's, so consecutive rows of ours share the file's.
        fitting = CACHE_BYTES // (3 * self._tile_width * self._tile_height)
        # Through a proxy, so that the cache goes with the reader and not at the next collection.
        decode = partial(TiffLevel._decode, weakref.proxy(self))
        self._cached = lru_cache(min(4 * self._across, fitting))(decode)

    def read(self, x: int, y: int, width: int, height: int) -> Pixels:
        step, tile_width, tile_height = int(self.downsample), self._tile_width, self._tile_height
        if x % step or y % step:
            return self._fallback.read(x, y, width, height)
        x, y = x // step, y // step
        right, bottom = min(x + width, self._width), min(y + height, self._height)
        aligned = not (x % tile_width or y % tile_height)
        if aligned and (right - x, bottom - y) == (width, height) == (tile_width, tile_height):
            return self._decode(y // tile_height * self._across + x // tile_width)
        region = np.full((height, width, 3), WHITE, np.uint8)
        for top in range(y - y % tile_height, bottom, tile_height):
            for left in range(x - x % tile_width, right, tile_width):
                tile = self._cached(top // tile_height * self._across + left // tile_width)
                x0, y0 = max(x, left), max(y, top)
                part = tile[y0 - top : bottom - top, x0 - left : right - left]
                region[y0 - y :, x0 - x :][: part.shape[0], : part.shape[1]] = part
        return region

    def agrees_with_fallback(self) -> bool:
        """Compare both readers on the tile with the most detail."""
        row, column = divmod(int(np.argmax(self._lengths)), self._across)
        width, height, step = self._tile_width, self._tile_height, int(self.downsample)
        region = column * width * step, row * height * step, width, height
        try:
            return np.array_equal(self.read(*region), self._fallback.read(*region))
        except CorruptRegionError:
            return False

    def _decode(self, index: int) -> Pixels:
        shape = self._tile_height, self._tile_width, 3
        start, length = self._offsets[index], self._lengths[index]
        if not length:
            return np.full(shape, WHITE, np.uint8)
        with self._lock:
            self._file.seek(start)
            data = self._header + self._file.read(length)[len(START) :]
        try:
            tile: Pixels = simplejpeg.decode_jpeg(data, "RGB", strict=True)
        except ValueError as error:
            raise CorruptRegionError(str(error)) from error
        if tile.shape != shape:
            raise CorruptRegionError(f"a tile of shape {tile.shape}")
        return tile


def fastest_level(path: Path, size: tuple[int, int], level: Level) -> Level:
    """Return a direct reader of the page of this size if it gives `level`'s pixels, else `level`."""
    if not level.downsample.is_integer():
        return level
    with tifffile.TiffFile(path) as tiff:
        for page in tiff.pages:
            if (
                isinstance(page, tifffile.TiffPage)
                and page.is_tiled
                and page.compression == tifffile.COMPRESSION.JPEG
                and page.shape == (size[1], size[0], 3)
            ):
                direct = TiffLevel(path, page, level)
                return direct if direct.agrees_with_fallback() else level
    return level


def check_complete(path: Path) -> None:
    """Refuse a TIFF whose pixels run past its end: OpenSlide opens it and fails only later."""
    with tifffile.TiffFile(path) as tiff:
        end = max(np.add(page.dataoffsets, page.databytecounts).max() for page in tiff.pages)
    if end > (size := path.stat().st_size):
        raise SlideError(
            f"the file is truncated: it has {size:,} of at least {end:,} bytes. Copy it again"
        )
