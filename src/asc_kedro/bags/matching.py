"""Carrying tile scores from one encoder's bag to another's, which may have other tiles."""

import numpy as np

from asc_kedro.bags.records import Bag
from asc_kedro.runtime.arrays import Floats, Integers

NO_TILE = -1


def same_tiles(target: Bag, source: Bag) -> bool:
    """Tell whether both have the same tiles in the same order, or neither has places for them."""
    if target.summary.span != source.summary.span:
        return False
    if target.entry == source.entry or not target.summary.span:
        return True
    return np.array_equal(_centres(target), _centres(source))


def matching_tiles(target: Bag, source: Bag) -> Integers:
    """For each of the target's tiles, find the nearest of the source's that overlaps it, or NO_TILE."""
    from scipy.spatial import KDTree

    if not (target.summary.span and source.summary.span):
        return np.full(target.summary.count, NO_TILE)
    reach = (target.summary.span + source.summary.span) / 2
    distances, rows = KDTree(_centres(source)).query(_centres(target), p=np.inf)
    return np.asarray(np.where(distances < reach, rows, NO_TILE))


def carried(logits: Floats | None, rows: Integers, outputs: int) -> Floats:
    """Take the source's logits, (tiles, outputs), at these `matching_tiles`.

    A tile without a match is taken for a typical one. If none has a match, NaN stands for no score.
    """
    if logits is None or (rows == NO_TILE).all():
        return np.full((len(rows), outputs), np.nan, np.float32)
    return np.where(rows[:, None] == NO_TILE, np.median(logits, 0), logits[rows])


def _centres(bag: Bag) -> Floats:
    coords, span = bag.coords(), bag.summary.span
    assert coords is not None and span
    return coords + span / 2
