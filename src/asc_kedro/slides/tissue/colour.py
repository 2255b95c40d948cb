"""What a pixel's colour says of it, once the glass's own tint is taken out."""

from typing import NamedTuple

import cv2
import numpy as np

from asc_kedro.runtime.arrays import Floats, Mask, Pixels
from asc_kedro.slides.tissue.texture import to_grey


class Colours(NamedTuple):
    absorbing: Mask
    """Darker than glass. The colour that JPEG smears over the glass beside tissue is not."""
    stained: Mask
    """Absorbing and coloured. Black pen, padding, dust and coverslip edges are nearly grey."""
    purplish: Mask
    """Absorbs green most, however faintly, as haematoxylin and eosin do."""
    purple: Mask
    """Plainly haematoxylin's or eosin's colour."""
    inky: Mask
    """Blue or green, as pen is, and some stains."""
    vivid: Mask
    """Absorbs red as strongly as blue and green pens do."""


def classify_colours(pixels: Pixels, glass: Floats) -> Colours:
    balanced = np.asarray(cv2.transform(pixels, np.diag(glass.mean() / glass)), np.uint8)
    red, green, blue = (channel.astype(np.int16) for channel in cv2.split(balanced))
    high, low = np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)
    absorbing = to_grey(balanced) < int(np.ceil(glass.mean() - 6))
    is_blue = (blue - green > 60) & (green > red - 5)
    is_green = green - np.maximum(red, blue) > 8
    return Colours(
        absorbing=absorbing,
        stained=absorbing & (10 * (high - low) > 40 + 255 - high),
        purplish=(red + blue - 2 * green > 3) & (blue >= green),
        purple=(high - green > 20) & (4 * (blue - green) > high - green),
        inky=is_blue | is_green | (green - red > 25),
        vivid=(4 * green > 5 * red) | (blue > 2 * red),
    )
