"""Telling tissue from glass and ink by colour.

No threshold comes from the slide's own histogram: that would split blank glass, or a slide full of
tissue, in two.
"""

import cv2
import numpy as np

from asc_kedro.runtime.arrays import Floats, Mask, Pixels

CELL = 16
"""The side of one tile in an overview, in pixels."""
STRIP = 32 * CELL
FAT_CELL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
NEIGHBOURS, FRINGE = np.ones((3, 3), np.uint8), np.ones((7, 7), np.uint8)
ROUGH = 16
INKY_STAIN = 0.3


def tissue_share(overview: Pixels, remove_pen: bool = True) -> Floats:
    """Measure how much of each tile is tissue.

    Shapes: overview (rows * CELL, columns * CELL, 3); result (rows, columns).
    """
    glass = _glass_colour(overview)
    gain = (glass.mean() / glass).astype(np.float32)
    stained, ink, rough = np.zeros((3, *overview.shape[:2]), np.uint8)
    for top in range(0, len(overview), STRIP):
        strip = slice(top, top + STRIP)
        red, green, blue = np.moveaxis(overview[strip] * gain, -1, 0)
        stained[strip] = _is_stained(red, green, blue, glass.mean())
        ink[strip] = remove_pen & _is_ink(red, green, blue)
        rough[strip] = (
            cv2.morphologyEx(overview[strip, :, 1], cv2.MORPH_GRADIENT, NEIGHBOURS) > ROUGH
        )
    clean = 1 - _pen(ink, cv2.erode(stained, FRINGE) & rough, rough)
    # Fat is thin membranes around empty cells, and closing fills the cells.
    closed = cv2.morphologyEx(np.pad(stained * clean, CELL), cv2.MORPH_CLOSE, FAT_CELL)
    tissue = closed[CELL:-CELL, CELL:-CELL] * clean
    rows, columns = (side // CELL for side in tissue.shape)
    return np.asarray(tissue.reshape(rows, CELL, columns, CELL).mean((1, 3), dtype=np.float32))


def _pen(ink: Pixels, textured: Pixels, rough: Pixels) -> Pixels:
    """Take all that has an ink's colour. Where much textured tissue does, only what is smooth."""
    if np.count_nonzero(ink & textured) > INKY_STAIN * np.count_nonzero(textured):
        strokes = cv2.morphologyEx(ink & (1 - rough), cv2.MORPH_OPEN, NEIGHBOURS)
        return np.asarray(cv2.dilate(strokes, FRINGE), np.uint8)
    return np.asarray(cv2.dilate(ink, NEIGHBOURS), np.uint8)


def _glass_colour(overview: Pixels) -> Floats:
    """Take the colour of flat, bright, nearly grey tiles; white if the slide has no glass."""
    cells = overview.reshape(-1, CELL, overview.shape[1] // CELL, CELL, 3)[:, 1::4, :, 1::4]
    colour = cells.mean((1, 3), dtype=np.float32)
    flat = np.ptp(cells, axis=(1, 3)).max(-1) <= 6
    padding = colour.min(-1) == 255
    glass = colour[flat & ~padding & (colour.min(-1) > 170) & (np.ptp(colour, axis=-1) <= 16)]
    if not len(glass):
        return np.full(3, 255.0)
    brightness = glass.sum(1)
    return np.asarray(np.median(glass[brightness >= np.median(brightness)], axis=0))


def _is_stained(red: Floats, green: Floats, blue: Floats, glass: float) -> Mask:
    """Stain has colour, and absorbs light.

    Black pen, padding, dust and coverslip edges are dark, but nearly grey. The colour that JPEG
    smears over the glass beside tissue is as bright as the glass.
    """
    high, low = np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)
    absorbs = 0.299 * red + 0.587 * green + 0.114 * blue < glass - 6
    return np.asarray(absorbs & (high - low > 4 + 0.1 * (255 - high)))


def _is_ink(red: Floats, green: Floats, blue: Floats) -> Mask:
    """Haematoxylin and eosin absorb green most; blue and green inks absorb red most."""
    is_blue = (blue - green > 60) & (green > red - 5)
    is_green = green - np.maximum(red, blue) > 8
    return np.asarray(is_blue | is_green | (green - red > 25))
