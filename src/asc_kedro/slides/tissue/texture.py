"""Texture. Tissue is in focus and varies in every direction; ink, dust and stains on glass do not."""

from typing import NamedTuple

import cv2
import numpy as np

from asc_kedro.runtime.arrays import Floats, Mask, Pixels
from asc_kedro.slides.tissue.morphology import square

WINDOW = (5, 5)
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
SHARP = 0.3
"""The least ratio of detail to contrast in tissue. A blurred or straight edge has far less."""
ALIGNED = 0.6
"""The coherence above which edges count as parallel: 1 is a straight line, and 0 no direction."""
BLOCK = 4


class Texture(NamedTuple):
    detail: Floats
    """In grey levels."""
    sharp: Mask
    """The detail is more than the by-product of an edge."""
    aligned: Mask
    """Most edges nearby are parallel."""


def to_grey(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def measure_texture(grey: Pixels) -> Texture:
    detail = fine_detail(grey)
    contrast = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, square(3))
    sharp = detail > SHARP * cv2.boxFilter(contrast, cv2.CV_32F, WINDOW)
    return Texture(detail, sharp, _aligned(grey))


def fine_detail(grey: Pixels) -> Floats:
    """Average the second difference's size around each pixel, in the direction where it is least."""
    height, width = grey.shape
    padded, twice = np.pad(grey, 1, "edge").astype(np.int16), 2 * grey.astype(np.int16)
    sums = []
    for down, right in DIRECTIONS:
        before = padded[1 - down :, 1 - right :][:height, :width]
        after = padded[1 + down :, 1 + right :][:height, :width]
        sums.append(cv2.boxFilter(np.abs(before + after - twice), -1, WINDOW, normalize=False))
    return np.asarray(np.minimum.reduce(sums) / np.float32(WINDOW[0] * WINDOW[1]))


def _aligned(grey: Pixels) -> Mask:
    """Find parallel edges, such as a coverslip's, by the coherence of the structure tensor.

    Each gradient counts about alike, so that one strong edge does not hide the texture beside it.
    """
    across, down = (cv2.Sobel(grey, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    across2, down2 = across * across, down * down
    weight = 1 / (across2 + down2 + 64)

    def averaged(values: cv2.typing.MatLike) -> Floats:
        blocks = cv2.resize(values, None, fx=1 / BLOCK, fy=1 / BLOCK, interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.blur(blocks, (3, 3)))

    xx, xy, yy = (averaged(weight * product) for product in (across2, across * down, down2))
    aligned = np.hypot(xx - yy, 2 * xy) > ALIGNED * (xx + yy)
    return np.asarray(aligned.repeat(BLOCK, 0).repeat(BLOCK, 1))
