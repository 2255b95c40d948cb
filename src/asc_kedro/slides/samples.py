"""From a file's samples, of any depth, to 8-bit RGB."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from asc_kedro.runtime.arrays import Pixels
from asc_kedro.slides.levels import on_white

DEPTHS = (8, 10, 12, 14, 16)


def used_bits(samples: NDArray[Any]) -> int:
    """Tell how many bits the camera filled. Files seldom say, but glass is near the brightest value.

    Padding and a few hot pixels, which may be brighter still, are left out.
    """
    if samples.dtype == np.uint8:
        return 8
    colours = samples[..., : 3 if samples.shape[-1] > 2 else 1]
    scanned = colours[colours < 2**16 - 1]
    brightest = np.percentile(scanned, 99.9) if len(scanned) else 2**16 - 1
    return next(bits for bits in DEPTHS if brightest < 2**bits)


def to_rgb(samples: NDArray[Any], bits: int) -> Pixels:
    """Shape: samples (height, width, channels), grey or RGB, and then perhaps alpha."""
    if samples.dtype != np.uint8:
        samples = np.minimum(samples >> (bits - 8), 255).astype(np.uint8)
    if samples.shape[2] == 3:
        return samples
    return on_white(Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples))
