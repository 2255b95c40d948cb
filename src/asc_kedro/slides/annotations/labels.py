"""Tile labels from a lesion's area."""

from typing import Any

import numpy as np
import shapely

from asc_kedro.runtime.arrays import Integers

POSITIVE, NEGATIVE, NEITHER = 1, 0, -1
MOSTLY, BARELY = 0.75, 0.01


def label_tiles(area: Any, coords: Integers, span: int) -> Integers:
    """Label a tile by how much of it is lesion. One that straddles the border is neither.

    A lesion too small to fill any tile makes positive the tile that holds most of it.
    """
    tiles = shapely.box(*coords.T, *(coords + span).T)
    index, share = shapely.STRtree(tiles), np.zeros(len(coords))
    fullest = []
    for part in shapely.get_parts(area):
        touched = index.query(part, "intersects")
        shapely.prepare(part)
        own, border = np.ones(len(touched)), ~shapely.contains(part, tiles[touched])
        own[border] = shapely.area(shapely.intersection(part, tiles[touched[border]])) / span**2
        share[touched] += own
        if own.any():
            fullest.append(touched[own.argmax()])
    labels = np.select([share >= MOSTLY, share <= BARELY], [POSITIVE, NEGATIVE], NEITHER)
    labels[fullest] = POSITIVE
    return labels
