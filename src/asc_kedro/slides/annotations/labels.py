"""Tile labels from a lesion's area."""

from typing import Any

import numpy as np
import shapely

from asc_kedro.runtime.arrays import Integers

POSITIVE, NEGATIVE, NEITHER = 1, 0, -1
MOSTLY, BARELY = 0.75, 0.01


def count_missed(area: Any, coords: Integers, span: int) -> tuple[int, int]:
    """Count the separate lesions that touch no tile, and all of them."""
    parts = shapely.get_parts(area)
    parts = parts[shapely.area(parts) > 0]
    touching = shapely.STRtree(_boxes(coords, span)).query(parts, "intersects")[0]
    return len(parts) - len(np.unique(touching)), len(parts)


def label_tiles(area: Any, coords: Integers, span: int) -> Integers:
    """Label a tile by how much of it is lesion. One that straddles the border is neither.

    A lesion too small to fill any tile makes positive the tile that holds most of it.
    """
    tiles = _boxes(coords, span)
    index, share = shapely.STRtree(tiles), np.zeros(len(coords))
    fullest = []
    for part in shapely.get_parts(area):
        touched = index.query(part, "intersects")
        shapely.prepare(part)
        covered, border = np.ones(len(touched)), ~shapely.contains(part, tiles[touched])
        covered[border] = shapely.area(shapely.intersection(part, tiles[touched[border]])) / span**2
        share[touched] += covered
        if covered.any():
            fullest.append(touched[covered.argmax()])
    labels = np.select([share >= MOSTLY, share <= BARELY], [POSITIVE, NEGATIVE], NEITHER)
    labels[fullest] = POSITIVE
    return labels


def _boxes(coords: Integers, span: int) -> Any:
    return shapely.box(*coords.T, *(coords + span).T)
