"""Reading an image whose pixel values are labels."""

from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from asc_kedro.runtime.arrays import Integers
from asc_kedro.slides.formats import SlideError

MAX_MASK_PIXELS = 80_000_000


def read_mask_pixels(path: Path) -> Integers:
    """Read (height, width) values, or (height, width, 3) colours: of a pyramid, the finest level within the limit."""
    too_large = SlideError(f"a mask may have {MAX_MASK_PIXELS:,} pixels at most. Downsample it")
    try:
        if path.suffix.lower() in (".tif", ".tiff"):
            with tifffile.TiffFile(path) as tiff:
                sizes = [
                    (level.keyframe.imagewidth * level.keyframe.imagelength, level)
                    for level in tiff.series[0].levels
                ]
                fitting = [level for size, level in sizes if size <= MAX_MASK_PIXELS]
                if not fitting:
                    raise too_large
                values = fitting[0].asarray()
                if values.ndim == 3 and fitting[0].axes[0] != "Y":
                    values = np.moveaxis(values, 0, 2)
        else:
            with Image.open(path) as image:
                if image.width * image.height > MAX_MASK_PIXELS:
                    raise too_large
                values = np.asarray(image.convert("RGBA") if image.mode == "LA" else image)
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, IndexError) as error:
        raise SlideError(f"it is not a readable image ({error})") from None
    if values.ndim == 3 and values.shape[2] in (2, 4):
        values = values[..., :-1] * (values[..., -1:] > 0)
    if values.ndim == 3 and values.shape[2] in (1, 3):
        # Small numbers in the first channel are labels, not shades of red.
        is_numbers = not values[..., 1:].any() and values.max() < 64
        if is_numbers or (values == values[..., :1]).all():
            values = values[..., 0]
    if values.ndim != 2 and (values.shape[2:] != (3,) or values.dtype != np.uint8):
        raise SlideError(f"a mask must be one grey or colour image, but is {values.shape}")
    return np.asarray(values.view(np.uint8) if values.dtype == bool else values)
