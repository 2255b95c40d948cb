"""Reading a plain image whole."""

from pathlib import Path
from typing import NamedTuple

import imagecodecs
import numpy as np
from PIL import Image

from asc_kedro.runtime.arrays import Pixels
from asc_kedro.slides.formats import SlideError
from asc_kedro.slides.levels import on_white
from asc_kedro.slides.samples import to_rgb, used_bits

MAX_IMAGE_PIXELS = 150_000_000
TOO_LARGE = (
    f"an image without tiles may have {MAX_IMAGE_PIXELS:,} pixels at most. "
    "Convert it to a tiled TIFF"
)


class Picture(NamedTuple):
    pixels: Pixels
    dpi: float
    is_deep: bool
    """It is stored in 16 bits."""


def read_image(path: Path) -> Picture:
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_IMAGE_PIXELS:
                raise SlideError(TOO_LARGE)
            dpi = float(image.info.get("dpi", (0,))[0])
            # Pillow keeps only the high byte of 16-bit colour, in which 12 bits are nearly black.
            if not any(";16" in str(tile.args) for tile in image.tile[:1]):
                return Picture(on_white(image), dpi, False)
            decode = imagecodecs.png_decode if image.format == "PNG" else imagecodecs.tiff_decode
            samples = np.atleast_3d(decode(path.read_bytes()))
    except Image.DecompressionBombError:
        raise SlideError(TOO_LARGE) from None
    except RuntimeError as error:
        raise OSError(error) from error
    return Picture(to_rgb(samples, used_bits(samples[::4, ::4])), dpi, True)
