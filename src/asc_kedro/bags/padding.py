"""Padding bags to a few sizes. A CPU compiles kernels for each size it meets, and a GPU a graph."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from asc_kedro.runtime.device import Device

DIGITS = 5
"""A padded size has so many significant bits: 16 sizes from each power of 2 to the next, which waste 2%."""
LEAST_STEP_BITS = 3
CACHED_VALUES = 2**19
"""A CPU converts a wide bag ten times faster in parts that stay in its cache."""


def padded_size(tiles: int) -> int:
    return tiles + -tiles % (1 << max(LEAST_STEP_BITS, tiles.bit_length() - DIGITS))


def cached_rows(tiles: Tensor) -> int:
    """Say how many tiles to convert at once."""
    return 1 + CACHED_VALUES // tiles.shape[1] if tiles.is_cpu else len(tiles)


def padded(
    tiles: Tensor, dtype: torch.dtype, convert: Callable[[Tensor], Tensor] = lambda part: part
) -> Tensor:
    """Convert tiles, (tiles, width), and add rows of zeros."""
    count, width = tiles.shape
    rows = tiles.new_empty(padded_size(count), width, dtype=dtype)
    rows[count:] = 0
    at_once = cached_rows(tiles)
    for part, target in zip(tiles.split(at_once), rows[:count].split(at_once), strict=True):
        target.copy_(convert(part))
    return rows


def paddings(sizes: Sequence[int], device: Device) -> list[Tensor]:
    """Mark each padded bag's rows, (rows, 1): 0 for a tile, and minus infinity for the others."""
    most = padded_size(max(sizes))
    edge = torch.zeros(2 * most, 1, dtype=device.dtype, device=device.name)
    edge[most:] = -torch.inf
    return [edge[most - size :][: padded_size(size)] for size in sizes]
