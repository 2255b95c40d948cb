"""Reading batches of tiles."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import cv2
import numpy as np

from asc_kedro.runtime.arrays import Integers, Mask, Pixels
from asc_kedro.runtime.cores import cores
from asc_kedro.slides.formats import SlideError
from asc_kedro.slides.levels import CorruptRegionError, Level

MAX_CORRUPT_SHARE = 0.1
SNAP = 0.01
"""Scanners know their resolution no better than this, so resampling by less only blurs."""


def is_near(size: float, wanted: int) -> bool:
    return abs(size - wanted) <= SNAP * size


def resize(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    """Resize to (width, height), averaging when shrinking."""
    if pixels.shape[1::-1] == size:
        return pixels
    method = cv2.INTER_AREA if pixels.shape[1] > size[0] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, size, interpolation=method), np.uint8)


def read_scaled(
    level: Level, corner: tuple[int, int], extent: tuple[int, int], size: tuple[int, int]
) -> Pixels:
    """Read the level-0 rectangle at `corner` as an image of `size`."""
    width, height = (max(1, round(side / level.downsample)) for side in extent)
    return resize(level.read(*corner, width, height), size)


def read_batch(read: Callable[[int], Pixels], indices: Integers, size: int) -> tuple[Pixels, Mask]:
    """Read tiles on all cores. Return the readable ones, (tiles, size, size, 3), and which they are."""
    tiles = np.empty((len(indices), size, size, 3), np.uint8)
    readable = np.ones(len(indices), bool)

    def fill(places: Integers) -> None:
        for place in places.tolist():
            try:
                tiles[place] = read(int(indices[place]))
            except CorruptRegionError:
                readable[place] = False

    # Neighbouring tiles share the file's own, so each thread takes a run of them.
    list(_threads().map(fill, np.array_split(np.arange(len(indices)), cores())))
    return (tiles if readable.all() else tiles[readable]), readable


def check_corruption(corrupt: int, readable: int) -> None:
    """Tolerate a few corrupt tiles; more mean a damaged file."""
    if corrupt > MAX_CORRUPT_SHARE * (corrupt + readable):
        raise SlideError(
            f"{corrupt} of its {corrupt + readable} tiles cannot be decoded. Copy the file again"
        )


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores())
