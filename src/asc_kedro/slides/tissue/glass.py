"""The colour and the noise of a slide's empty glass."""

from typing import NamedTuple

import numpy as np

from asc_kedro.runtime.arrays import Floats, Pixels
from asc_kedro.slides.tissue.texture import fine_detail, to_grey

SAMPLED_TILES = 256


class Glass(NamedTuple):
    colour: Floats
    detail: float

    @property
    def grey(self) -> int:
        return round(float(self.colour @ (0.299, 0.587, 0.114)))


def find_glass(tiles: Pixels) -> Glass:
    """Describe the flat, bright tiles that are grey, yellowed or greenish; white if there are none.

    Shape: tiles (rows, columns, side, side, 3).
    """
    samples = np.ascontiguousarray(np.moveaxis(tiles[:, :, 1::4, 1::4], (2, 3), (0, 1)))
    colour, spread = samples.mean((0, 1), np.float32), np.ptp(samples, axis=(0, 1)).max(-1)
    red, green, blue = np.moveaxis(colour, -1, 0)
    grey = (np.ptp(colour, axis=-1) <= 16) & (colour.min(-1) > 170)
    tinted = (green > 190) & (red > 170) & (red < green + 30) & (blue < green)
    padding = colour.min(-1) == 255
    is_glass = (spread <= 6) & ~padding & (grey | tinted)
    if not is_glass.any():
        return Glass(np.full(3, 255.0), 0)
    brightness = colour[is_glass].sum(1)
    usual = np.median(colour[is_glass][brightness >= np.median(brightness)], axis=0)
    # Scanners fill what they skip with one colour, which says nothing of the camera's noise.
    scanned = np.argwhere(is_glass & (spread > 0) & (colour.sum(-1) >= usual.sum() - 12))
    if not len(scanned):
        return Glass(usual, 0)
    sample = np.concatenate(tiles[*scanned[:: len(scanned) // SAMPLED_TILES + 1].T])
    return Glass(usual, float(np.median(fine_detail(to_grey(sample)))))
