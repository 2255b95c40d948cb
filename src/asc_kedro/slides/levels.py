"""One resolution of a slide, read through OpenSlide or from an image in memory."""

import math
from pathlib import Path
from typing import Protocol

import numpy as np
import openslide
from PIL import Image

from asc_kedro.runtime.arrays import Pixels

WHITE = 255
MAX_DRIFT = 8
"""How many of its pixels a level may be larger or smaller than a whole step makes it."""


class CorruptRegionError(Exception):
    """The pixels of a region cannot be decoded."""


class Level(Protocol):
    downsample: float
    is_exact: bool
    """Whether `read` gives pixels as they are stored, wherever it reads."""

    def read(self, x: int, y: int, width: int, height: int) -> Pixels:
        """Read from the pixel nearest level-0 position (x, y), at a size in this level's pixels.

        What lies outside the slide is white. Several threads may read at once.
        """


class PaintedLevel:
    """A level as `read_region` gives it: painted at x / downsample, and blurred if that is not whole."""

    is_exact = False

    def __init__(self, path: Path, handle: openslide.OpenSlide, index: int) -> None:
        self._path, self._handle, self._index = path, handle, index
        self.downsample: float = handle.level_downsamples[index]

    def read(self, x: int, y: int, width: int, height: int) -> Pixels:
        region = (x, y), self._index, (width, height)
        try:
            return on_white(self._handle.read_region(*region))
        except openslide.OpenSlideError:
            # After one error a handle fails every read, so the fault may be another thread's.
            self._handle = openslide.OpenSlide(self._path)
        try:
            with openslide.OpenSlide(self._path) as handle:
                return on_white(handle.read_region(*region))
        except openslide.OpenSlideError as error:
            raise CorruptRegionError(str(error)) from error


class OpenSlideLevel:
    """A level through OpenSlide, asked for as near to its stored pixels as it can be."""

    def __init__(self, painted: PaintedLevel, downsample: float) -> None:
        self._painted, self.downsample = painted, downsample
        self.is_exact = painted.downsample.is_integer()

    def read(self, x: int, y: int, width: int, height: int) -> Pixels:
        x, y = (round(nearest(at, self.downsample) * self._painted.downsample) for at in (x, y))
        return self._painted.read(x, y, width, height)


class ImageLevel:
    is_exact = True

    def __init__(self, pixels: Pixels, downsample: float = 1) -> None:
        self._pixels, self.downsample = pixels, downsample

    def read(self, x: int, y: int, width: int, height: int) -> Pixels:
        x, y = nearest(x, self.downsample), nearest(y, self.downsample)
        region = np.full((height, width, 3), WHITE, np.uint8)
        part = self._pixels[y : y + height, x : x + width]
        region[: part.shape[0], : part.shape[1]] = part
        return region


def nearest(position: int, downsample: float) -> int:
    """Find the level's pixel that begins nearest to a level-0 position."""
    return math.floor(position / downsample + 0.5)


def true_downsample(whole: tuple[int, int], size: tuple[int, int]) -> float:
    """Recover the whole step by which a level was made, where only rounded sizes hide it.

    A slide 4,097 px wide has a second level of 2,048 px. That halves it, though the ratio is 2.0005.
    """
    ratio = (whole[0] / size[0] + whole[1] / size[1]) / 2
    for step in (2 ** round(math.log2(ratio)), round(ratio)):
        sides = zip(whole, size, strict=True)
        if all(abs(full / step - side) <= min(MAX_DRIFT, 1 + side / 200) for full, side in sides):
            return float(step)
    return ratio


def on_white(image: Image.Image) -> Pixels:
    """Convert to RGB. Unscanned areas are transparent, and dropping alpha would turn them black."""
    if not image.has_transparency_data:
        return np.asarray(image.convert("RGB"))
    image = image.convert("RGBA")
    white = Image.new("RGB", image.size, (WHITE,) * 3)
    white.paste(image, mask=image)
    return np.asarray(white)
