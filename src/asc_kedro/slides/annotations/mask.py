"""Mask images, at any downsample."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.affinity import affine_transform

from asc_kedro.runtime.arrays import Mask
from asc_kedro.slides.annotations.shapes import AnnotationError, Shape, check_vertices
from asc_kedro.slides.formats import IMAGE_SUFFIXES, SlideError
from asc_kedro.slides.grid import Grid
from asc_kedro.slides.masks import read_mask_pixels

MAX_VALUES = 16
WHITE = "255"


def is_mask(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


class LabelMask:
    """A mask of the scanned area, or of the whole slide. Zero is background.

    Other values are groups, named by their numbers or colours. Many values that reach white are
    the soft edges of one, as in a JPEG.
    """

    def __init__(self, path: Path) -> None:
        try:
            pixels = read_mask_pixels(path)
        except SlideError as error:
            raise AnnotationError(str(error)) from None
        shades = pixels if pixels.ndim == 2 else np.maximum.reduce(np.moveaxis(pixels, 2, 0).copy())
        self._values, present = shades, _present(shades)
        if len(present) > MAX_VALUES and (shades.dtype.kind == "f" or present[-1] > 250):
            self._values, self._named = shades > present[-1] / 2, {WHITE: 1}
        elif pixels.ndim == 2:
            self._named = {f"{value:g}": value for value in present}
        else:
            self._values = pixels @ np.array([2**16, 2**8, 1], np.int32)
            self._named = {_colour_name(value): value for value in _present(self._values)}
        self.names = list(self._named)

    def shapes(self, names: list[str], grid: Grid) -> list[Shape]:
        placement = _placement(self._values.shape, grid)
        outlines = (_outline(self._values == self._named[name]) for name in names)
        return [
            Shape(name, affine_transform(area, placement))
            for name, area in zip(names, outlines, strict=True)
        ]


def _present(values: NDArray[Any]) -> list[Any]:
    """List the values other than zero, looking only where a row's value changes."""
    changes = values[:, 1:][values[:, 1:] != values[:, :-1]]
    return [value for value in np.union1d(values[:, 0], changes).tolist() if value]


def _colour_name(value: int) -> str:
    red, green, blue = value.to_bytes(3)
    return str(red) if red == green == blue else f"rgb_{red}_{green}_{blue}"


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
