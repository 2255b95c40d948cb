"""Summarising a side of a gallery by the centres of its clusters, so that its size is fixed."""

import math

import torch
from torch import Tensor

from asc_kedro.fewshot.unit_space import UnitSpace

ITERATIONS, TILES_PER_CENTRE = 3, 32


def centres(tiles: Tensor, space: UnitSpace, count: int) -> Tensor:
    """Cluster tiles by k-means on the space's sphere, and return each cluster's mean embedding.

    A rare kind of tile keeps a centre of its own, where a random sample would drop it.
    Shapes: tiles (tiles, width); result (at most count, width).
    """
    if len(tiles) <= count:
        return tiles
    tiles = tiles[:: math.ceil(len(tiles) / (TILES_PER_CENTRE * count))]
    units = space(tiles)
    means = units[torch.linspace(0, len(units) - 1, count).long()]
    for _ in range(ITERATIONS):
        nearest = (units @ means.T).max(1).indices
        means = torch.nn.functional.normalize(_sums(units, nearest, count))
    sizes = torch.bincount(nearest, minlength=count)
    return (_sums(tiles.float(), nearest, count) / sizes[:, None])[sizes > 0].to(tiles.dtype)


def _sums(vectors: Tensor, clusters: Tensor, count: int) -> Tensor:
    sums = vectors.new_zeros(count, vectors.shape[1])
    # Each of the two adds in a fixed order on one device only, and a gallery must not vary between runs.
    if vectors.is_cuda:
        return sums.index_put_((clusters,), vectors, accumulate=True)
    return sums.index_add_(0, clusters, vectors)
