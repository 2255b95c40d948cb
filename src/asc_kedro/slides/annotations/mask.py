"""Mask images, at any downsample."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.affinity import affine_transform

from asc_kedro.runtime.arrays import Mask
from asc_kedro.slides.annotations.shapes import UNGROUPED, AnnotationError, Shape, check_vertices
from asc_kedro.slides.formats import SlideError
from asc_kedro.slides.grid import Grid
from asc_kedro.slides.masks import read_mask_values

MAX_VALUES = 16


def read_mask(path: Path, grid: Grid) -> list[Shape]:
    """Read a mask of the scanned area, or of the whole slide.

    Zero is background. A few other values are groups named by their numbers; many are the soft
    edges of a single one.
    """
    try:
        values = read_mask_values(path)
    except SlideError as error:
        raise AnnotationError(str(error)) from None
    present = [value for value in np.unique(values).tolist() if value]
    if len(present) > MAX_VALUES or len(present) == 1:
        masks = {UNGROUPED: values > present[-1] / 2}
    else:
        masks = {str(value): values == value for value in present}
    placement = _placement(values.shape, grid)
    return [
        Shape(name, affine_transform(_outline(mask), placement)) for name, mask in masks.items()
    ]


def _placement(shape: tuple[int, ...], grid: Grid) -> list[float]:
    height, width = shape

    def misfit(frame: tuple[tuple[int, int], tuple[int, int]]) -> float:
        return abs(frame[1][0] / frame[1][1] * height / width - 1)

    corner, extent = frame = min([((0, 0), grid.whole), (grid.origin, grid.extent)], key=misfit)
    if misfit(frame) > 0.01 + 2 / min(shape):
        raise AnnotationError(
            f"the mask is {width} x {height} px, which is not the slide's shape, {extent[0]} x {extent[1]}"
        )
    return [extent[0] / width, 0, 0, extent[1] / height, *corner]


def _outline(mask: Mask) -> Any:
    """Join each row's runs of pixels into one area."""
    rows, edges = np.nonzero(np.diff(np.pad(mask, ((0, 0), (1, 1)))))
    check_vertices(10 * len(rows))
    return shapely.union_all(shapely.box(edges[::2], rows[::2], edges[1::2], rows[::2] + 1))
