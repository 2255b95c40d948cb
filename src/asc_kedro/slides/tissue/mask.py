"""From an overview to each tile's share of tissue.

No threshold comes from the slide's own histogram: that would split blank glass, or a slide full of
tissue, in two.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import product

import cv2
import numpy as np

from asc_kedro.runtime.arrays import Floats, Pixels
from asc_kedro.runtime.cores import cores
from asc_kedro.slides.tissue.glass import find_glass
from asc_kedro.slides.tissue.marks import Marks, mark_pixels
from asc_kedro.slides.tissue.morphology import closed, grown
from asc_kedro.slides.tissue.texture import to_grey

CELL = 16
"""The side of one tile in an overview, in pixels."""
BLOCK, MARGIN = 32 * CELL, 2 * CELL
FAT_CELL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
INKY_STAIN = 0.3
"""Where this share of a slide's textured tissue is blue or green, that is its stain."""
COARSE = 4
"""Holes in tissue are found on one pixel in so many along a side."""


def tissue_share(overview: Pixels, remove_pen: bool = True) -> Floats:
    """Measure how much of each tile is tissue.

    Shapes: overview (rows * CELL, columns * CELL, 3); result (rows, columns).
    """
    marks = _mark_blocks(overview)
    if remove_pen:
        found, clean = marks.tissue, 1 - _pen(marks)
    else:
        found, clean = marks.tissue | marks.inky, np.ones_like(marks.inky)
    # Fat is thin membranes around empty cells, and closing fills the cells.
    filled = cv2.morphologyEx(np.pad(found & clean, CELL), cv2.MORPH_CLOSE, FAT_CELL)
    tissue = np.asarray(filled[CELL:-CELL, CELL:-CELL], np.uint8)
    tissue = (tissue | _interiors(marks, tissue)) & clean
    rows, columns = (side // CELL for side in tissue.shape)
    counts = tissue.reshape(rows, CELL, -1).sum(1, np.uint16).reshape(rows, columns, CELL).sum(2)
    return np.asarray(counts / CELL**2, np.float32)


def _mark_blocks(overview: Pixels) -> Marks:
    """Work in blocks that overlap, which bounds memory and passes over empty glass."""
    height, width = overview.shape[:2]
    glass = find_glass(overview.reshape(-1, CELL, width // CELL, CELL, 3).swapaxes(1, 2))
    layers = np.zeros((len(Marks._fields), height, width), np.uint8)

    def mark(corner: tuple[int, int]) -> None:
        top, left = corner
        above, before = min(top, MARGIN), min(left, MARGIN)
        block = overview[top - above : top + BLOCK + MARGIN, left - before : left + BLOCK + MARGIN]
        if to_grey(block).min() < glass.grey - 3:
            for layer, values in zip(layers, mark_pixels(block, glass), strict=True):
                layer[top:, left:][:BLOCK, :BLOCK] = values[above:, before:][:BLOCK, :BLOCK]

    with ThreadPoolExecutor(min(cores(), 8)) as pool:
        list(pool.map(mark, product(range(0, height, BLOCK), range(0, width, BLOCK))))
    return Marks(*layers)


def _pen(marks: Marks) -> Pixels:
    """Find the patches of blue or green that are ink: the smooth ones, and the vivid ones.

    On a slide that is stained blue or green, only texture has made tissue, and so none is ink.
    """
    pen, textured = np.zeros_like(marks.inky), marks.grainy & marks.tissue
    inky = np.flatnonzero(marks.inky.view(bool))
    if not len(inky) or textured.flat[inky].sum() > INKY_STAIN * np.count_nonzero(textured):
        return pen
    patch = cv2.connectedComponents(marks.inky)[1].flat[inky].astype(np.intp)
    area, grainy, vivid = (
        np.bincount(patch, mask.flat[inky]) for mask in (marks.inky, marks.grainy, marks.vivid)
    )
    pen.flat[inky] = ((grainy < 0.6 * area) | (vivid > 0.3 * area))[patch]
    return grown(pen, 3)


def _interiors(marks: Marks, tissue: Pixels) -> Pixels:
    """Find smooth or hardly stained areas within the outline of tissue. A lumen is like glass."""
    inside, detailed, doubtful = (
        mask[::COARSE, ::COARSE] for mask in (tissue, marks.detailed, marks.doubtful)
    )
    tile = CELL // COARSE
    holes = cv2.connectedComponents(1 - closed(inside | detailed, 3), connectivity=4)[1].astype(int)
    area, unlike_glass, near_tissue = (
        np.bincount(holes.ravel(), weights)
        for weights in (None, doubtful.ravel(), grown(inside, 8 * tile + 1).ravel())
    )
    is_tissue = (area > 2 * tile**2) & (unlike_glass > 0.6 * area) & (near_tissue == area)
    is_tissue[np.concatenate([[0], holes[0], holes[-1], holes[:, 0], holes[:, -1]])] = False
    with_rims = grown(is_tissue[holes].view(np.uint8), 2 * tile + 1)
    full = cv2.resize(with_rims, tissue.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return np.asarray(full, np.uint8) & marks.doubtful
