"""Checking the bags that a caller gives as arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sklearn.utils import check_array

from asc_kedro.bags.arrays import ArrayBag
from asc_kedro.bags.hdf5 import to_halves
from asc_kedro.runtime.arrays import Integers
from asc_kedro.runtime.errors import UserError

FLOATS = [np.float32, np.float16, np.float64]


def as_numpy(value: Any) -> Any:
    """Turn a tensor into an array, also one that is on a GPU, in bfloat16 or in a graph."""
    if not isinstance(value, torch.Tensor):
        return value
    return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)


def is_table(bags: Any) -> bool:
    """Tell a table, in which each slide is one vector, from a sequence of bags."""
    if isinstance(bags, list | tuple) or getattr(bags, "ndim", 0) == 1:
        return not any(np.ndim(bag) == 2 for bag in bags)
    return getattr(bags, "ndim", 2) == 2


def array_bags(bags: Sequence[Any], coords: Sequence[Any] | None = None) -> list[ArrayBag]:
    """Round each bag, (tiles, width), to 16 bits, as a study does. Each of `coords` is (tiles, 2)."""
    if coords is not None and len(coords) != len(bags):
        raise ValueError(f"There are {len(bags)} bags, but {len(coords)} arrays of coordinates.")
    checked: list[ArrayBag] = []
    places = [None] * len(bags) if coords is None else coords
    for number, (bag, corners) in enumerate(zip(bags, places, strict=True)):
        try:
            checked.append(_checked(as_numpy(bag), as_numpy(corners)))
        except (UserError, ValueError) as error:
            raise ValueError(f"Bag {number} cannot be used: {error}") from None
        if (width := checked[-1].tiles.shape[1]) != (first := checked[0].tiles.shape[1]):
            raise ValueError(f"Bag {number} is {width} wide, but bag 0 is {first} wide.")
    return checked


def _checked(bag: Any, corners: Any) -> ArrayBag:
    tiles = check_array(bag, dtype=FLOATS, order="C", ensure_all_finite=False, force_writeable=True)
    if corners is not None and np.shape(corners) != (len(tiles), 2):
        raise ValueError(f"it has {len(tiles)} tiles, but coordinates of shape {np.shape(corners)}")
    return ArrayBag(to_halves(tiles), None if corners is None else _in_pixels(corners))


def _in_pixels(corners: Any) -> Integers:
    """Round positions as a bag file does, so that a saved model finds the same neighbours."""
    exact = check_array(corners)
    pixels: Integers = np.rint(exact).astype(np.int64)
    if (pixels != exact).any() and len(np.unique(pixels, axis=0)) < len(np.unique(exact, axis=0)):
        raise ValueError("its tiles lie less than 1 apart. Give their coordinates in pixels")
    return pixels
