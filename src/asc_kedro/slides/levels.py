"""One resolution of a slide, read through OpenSlide or from an image in memory."""

from pathlib import Path
from typing import Protocol

import numpy as np
import openslide
from PIL import Image

from asc_kedro.runtime.arrays import Pixels

WHITE = 255


class CorruptRegionError(Exception):
    """The pixels of a region cannot be decoded."""


class Level(Protocol):
    downsample: float

    def read(self, x: int, y: int, width: int, height: int) -> Pixels:
        """Read from level-0 position (x, y), at a size in this level's pixels.

        What lies outside the slide is white. Several threads may read at once.
        """


class OpenSlideLevel:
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
            with openslide.OpenSlide(self._path) as own:
                return on_white(own.read_region(*region))
        except openslide.OpenSlideError as error:
            raise CorruptRegionError(str(error)) from error


class ImageLevel:
    downsample = 1.0

    def __init__(self, pixels: Pixels) -> None:
        self._pixels = pixels

    def read(self, x: int, y: int, width: int, height: int) -> Pixels:
        region = np.full((height, width, 3), WHITE, np.uint8)
        part = self._pixels[y : y + height, x : x + width]
        region[: part.shape[0], : part.shape[1]] = part
        return region


def on_white(image: Image.Image) -> Pixels:
    """Convert to RGB. Unscanned areas are transparent, and dropping alpha would turn them black."""
    if not image.has_transparency_data:
        return np.asarray(image.convert("RGB"))
    image = image.convert("RGBA")
    white = Image.new("RGB", image.size, (WHITE,) * 3)
    white.paste(image, mask=image)
    return np.asarray(white)
