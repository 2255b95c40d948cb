"""Reading a file's own tiles: exactly as stored, and several times faster than through OpenSlide."""

import math
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from asc_kedro.runtime.arrays import Pixels
from asc_kedro.slides.levels import WHITE, CorruptRegionError, Level, nearest
from asc_kedro.slides.pixels import resize

CACHE_BYTES = 256 * 2**20
START = b"\xff\xd8"
# An Adobe segment with transform 0. Without it a decoder takes Aperio's RGB for YCbCr.
STORED_AS_RGB = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"
PAINTING_ERROR = 3
"""How far, in grey levels, OpenSlide's blur may move the mean of a quarter of a tile."""


class StoredTiles(NamedTuple):
    """A level's size and its tiles', as (width, height). Tiles are numbered row by row."""

    size: tuple[int, int]
    tile: tuple[int, int]
    decode: Callable[[int], Pixels | None]
    """Gives None for a tile that the file leaves out."""
    lengths: Sequence[int]
    """Each tile's bytes."""


class Segments:
    """Pieces of a file, which several threads may read at once."""

    def __init__(self, path: Path, offsets: Sequence[int], lengths: Sequence[int]) -> None:
        self._offsets, self._lengths = offsets, lengths
        self._file, self._lock = path.open("rb", buffering=0), threading.Lock()
        weakref.finalize(self, self._file.close)

    def decoded(self, decode: Callable[[bytes], NDArray[Any]], index: int) -> NDArray[Any] | None:
        try:
            if not (length := self._lengths[index]):
                return None
            with self._lock:
                self._file.seek(self._offsets[index])
                data = self._file.read(length)
            return decode(data)
        except (ValueError, RuntimeError, IndexError) as error:
            raise CorruptRegionError(str(error)) from error


class StoredLevel:
    """Tiles that the file leaves out are read from `gaps`, or are white."""

    is_exact = True

    def __init__(self, tiles: StoredTiles, downsample: float, gaps: Level | None = None) -> None:
        self.downsample = downsample
        self._size, self._tile = tiles.size, tiles.tile
        self._across = math.ceil(tiles.size[0] / tiles.tile[0])
        self._decode = partial(_tile_pixels, tiles, gaps)
        # Our tiles rarely line up with the file's, so consecutive rows of ours share the file's.
        fitting = CACHE_BYTES // (3 * math.prod(tiles.tile))
        self._cached = lru_cache(min(4 * self._across, fitting))(self._decode)

    def keep_nothing(self) -> None:
        """Stop keeping decoded tiles, which reads far apart would not meet again."""
        self._cached = lru_cache(0)(self._decode)

    def read(self, x: int, y: int, width: int, height: int) -> Pixels:
        x, y = nearest(x, self.downsample), nearest(y, self.downsample)
        tile_width, tile_height = self._tile
        right, bottom = min(x + width, self._size[0]), min(y + height, self._size[1])
        aligned = not (x % tile_width or y % tile_height)
        if aligned and (right - x, bottom - y) == (width, height) == self._tile:
            return self._decode(y // tile_height * self._across + x // tile_width)
        region = np.full((height, width, 3), WHITE, np.uint8)
        if x >= right or y >= bottom:
            return region
        for top in range(y - y % tile_height, bottom, tile_height):
            for left in range(x - x % tile_width, right, tile_width):
                tile = self._cached(top // tile_height * self._across + left // tile_width)
                x0, y0 = max(x, left), max(y, top)
                part = tile[y0 - top : bottom - top, x0 - left : right - left]
                region[y0 - y :, x0 - x :][: part.shape[0], : part.shape[1]] = part
        return region


def fastest_level(candidates: Iterable[StoredTiles], level: Level, has_gaps: bool) -> Level:
    """Return a reader of the first stored tiles that give `level`'s pixels, or else `level`."""
    for tiles in candidates:
        stored = StoredLevel(tiles, level.downsample, level if has_gaps else None)
        if _agree(tiles, stored, level):
            return stored
    return level


def jpeg_decoder(is_rgb: bool, tables: bytes | None = None) -> Callable[[bytes], Pixels]:
    header = START + (STORED_AS_RGB if is_rgb else b"") + (tables or b"")[2:-2]
    return lambda data: simplejpeg.decode_jpeg(header + data[len(START) :], "RGB", strict=True)


def _tile_pixels(tiles: StoredTiles, gaps: Level | None, index: int) -> Pixels:
    x, y, width, height = _box(tiles, index)
    pixels = tiles.decode(index)
    if pixels is None and gaps:
        return gaps.read(round(x * gaps.downsample), round(y * gaps.downsample), *tiles.tile)
    if pixels is None:
        return np.full((*tiles.tile[::-1], 3), WHITE, np.uint8)
    if pixels.shape not in ((*tiles.tile[::-1], 3), (height, width, 3), (height, tiles.tile[0], 3)):
        raise CorruptRegionError(f"a tile of shape {pixels.shape}")
    return pixels


def _box(tiles: StoredTiles, index: int) -> tuple[int, int, int, int]:
    """Give x, y, width and height of the part of a tile that lies within its level."""
    row, column = divmod(index, math.ceil(tiles.size[0] / tiles.tile[0]))
    x, y = column * tiles.tile[0], row * tiles.tile[1]
    return x, y, min(tiles.tile[0], tiles.size[0] - x), min(tiles.tile[1], tiles.size[1] - y)


def _agree(tiles: StoredTiles, stored: Level, level: Level) -> bool:
    """Compare two readers on the most detailed tile that both can decode."""
    count = math.ceil(tiles.size[0] / tiles.tile[0]) * math.ceil(tiles.size[1] / tiles.tile[1])
    for index in np.argsort(tiles.lengths[:count])[::-1][:3].tolist():
        x, y, width, height = _box(tiles, index)
        region = round(x * level.downsample), round(y * level.downsample), width, height
        try:
            ours, theirs = stored.read(*region), level.read(*region)
        except CorruptRegionError:
            continue
        if level.is_exact:
            return np.array_equal(ours, theirs)
        difference = resize(ours, (2, 2)).astype(int) - resize(theirs, (2, 2))
        return bool(np.abs(difference).max() <= PAINTING_ERROR)
    return False
