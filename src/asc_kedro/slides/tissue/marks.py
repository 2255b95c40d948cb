"""What each pixel of an overview looks like, by its colour and the texture around it."""

from typing import NamedTuple

import cv2
import numpy as np

from asc_kedro.runtime.arrays import Pixels
from asc_kedro.slides.tissue.colour import classify_colours
from asc_kedro.slides.tissue.glass import Glass
from asc_kedro.slides.tissue.morphology import closed, grown, opened
from asc_kedro.slides.tissue.texture import measure_texture, to_grey

LEAST_DETAIL = 1.2
"""In grey levels. Glass that is noisier than a third of this raises it."""
WIDE = 13
"""Texture alone makes tissue only over a square of this side. Dust and bubbles are smaller."""
BROAD = 25
"""Over a square of this side, strong detail of almost any kind makes tissue."""
REACH = 16
"""How far from such a square any texture counts as tissue, in pixels."""
BLACK = 45


class Marks(NamedTuple):
    tissue: Pixels
    """Plainly H&E, or stained and textured, or in a wide textured area."""
    grainy: Pixels
    """In a wide area with tissue's texture."""
    detailed: Pixels
    """Darker than glass, with detail of any kind."""
    doubtful: Pixels
    """Unlike glass by a smooth stain or a trace of texture. It counts only within tissue."""
    inky: Pixels
    vivid: Pixels


def mark_pixels(pixels: Pixels, glass: Glass) -> Marks:
    grey = to_grey(pixels)
    colours, texture = classify_colours(pixels, glass.colour), measure_texture(grey)
    shade, least = cv2.blur(grey, (5, 5)), max(LEAST_DETAIL, 3 * glass.detail)
    # Ink is often mottled, but less than tissue of so strong a colour is.
    rough, strong = texture.detail > 4 * least, colours.vivid | (shade < BLACK)
    detailed = rough | ((texture.detail > least) & ~strong)
    lit = detailed & (shade >= BLACK)
    sharp = ((lit & texture.sharp) | (rough & colours.stained)).view("u1")
    grainy = sharp & ~texture.aligned
    # Breadth tells parallel fibres from a coverslip's edge, and tissue out of focus from a rim.
    solid = lit & (shade < glass.grey - 12) & (texture.detail > 1.5 * least)
    broad = opened(closed(solid & (sharp | ~texture.aligned), 5), BROAD)
    wide = opened(closed(grainy, 3), WIDE) | broad
    # Texture reaches a little beyond tissue, where glass is among the brightest pixels around it.
    brightest, darkest = grown(grey, 7), ~grown(~grey, 7)
    shaded = brightest - grey > np.maximum(3, (brightest - darkest) // 5)
    textured = grown(wide, 2 * REACH + 1) & grown(sharp | broad, 5)
    by_texture = textured & (colours.absorbing & detailed & shaded)
    by_both = grown(opened(grainy, 7), 9) & (colours.stained & detailed & shaded)
    dim, trace = shade < glass.grey, texture.detail > max(LEAST_DETAIL / 4, 2 * glass.detail)
    faded = colours.purplish & (detailed | (trace & ~strong))
    by_colour = colours.stained & ~colours.inky & (colours.purple | faded)
    return Marks(
        tissue=(by_texture | by_both | by_colour).view("u1"),
        grainy=wide,
        detailed=(detailed & dim).view("u1"),
        doubtful=(colours.stained | (dim & trace & (shade > glass.grey // 2))).view("u1"),
        inky=(colours.inky & colours.absorbing).view("u1"),
        vivid=colours.vivid.view("u1"),
    )
