"""Padding bags to a few sizes. A CPU compiles kernels for each size it meets, and a GPU a graph."""

from collections.abc import Sequence

import torch
from torch import Tensor

from asc_kedro.runtime.device import Device

DIGITS = 5
"""A padded size has so many significant bits: that gives 16 sizes an octave, and wastes 2%."""


def padded_size(tiles: int) -> int:
    return tiles + -tiles % (1 << max(0, tiles.bit_length() - DIGITS))


def padded(tiles: Tensor, dtype: torch.dtype) -> Tensor:
    """Convert tiles, (tiles, width), and add rows of zeros."""
    rows = tiles.new_zeros(padded_size(len(tiles)), tiles.shape[1], dtype=dtype)
    rows[: len(tiles)] = tiles
    return rows


def paddings(sizes: Sequence[int], device: Device) -> list[Tensor]:
    """Mark each padded bag's rows, (rows, 1): 0 for a tile, and minus infinity for the others."""
    most = max(sizes)
    edge = torch.zeros(2 * most, 1, dtype=device.dtype, device=device.name)
    edge[most:] = -torch.inf
    return [edge[most - size :][: padded_size(size)] for size in sizes]
