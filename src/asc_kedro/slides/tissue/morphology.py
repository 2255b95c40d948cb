"""Morphology with squares. A mask here is an image of 0 and 1, as OpenCV takes it."""

import cv2
import numpy as np

from asc_kedro.runtime.arrays import Pixels


def grown(mask: Pixels, side: int) -> Pixels:
    return np.asarray(cv2.dilate(mask, square(side)), np.uint8)


def opened(mask: Pixels, side: int) -> Pixels:
    """Keep the parts that a square of this side fits in."""
    return grown(np.asarray(cv2.erode(mask, square(side), borderValue=(0,)), np.uint8), side)


def closed(mask: Pixels, side: int) -> Pixels:
    """Fill the gaps that a square of this side does not fit in."""
    return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, square(side)), np.uint8)


def square(side: int) -> Pixels:
    return np.ones((side, side), np.uint8)
