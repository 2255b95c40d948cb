"""Reading an image whose pixel values are labels."""

from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from asc_kedro.runtime.arrays import Integers
from asc_kedro.slides.formats import SlideError

MAX_MASK_PIXELS = 80_000_000


def read_mask_values(path: Path) -> Integers:
    """Read (height, width) values: of a pyramid, the finest level within the limit."""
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
        else:
            with Image.open(path) as image:
                if image.width * image.height > MAX_MASK_PIXELS:
                    raise too_large
                values = np.asarray(image.convert("RGBA") if image.mode == "LA" else image)
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, IndexError) as error:
        raise SlideError(f"it is not a readable image ({error})") from None
    if values.ndim == 3:
        values = values[..., :3].max(2) * (values[..., 3] > 0 if values.shape[2] == 4 else True)
    return np.asarray(values.view(np.uint8) if values.dtype == bool else values)
