"""A bag that is held in memory, as the Python estimators are given it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asc_kedro.bags.records import BagSummary
from asc_kedro.runtime.arrays import Floats, Integers


@dataclass(frozen=True)
class ArrayBag:
    """Reads like a stored `Bag` without views. Shapes: tiles (tiles, width), in fp16; corners (tiles, 2)."""

    tiles: Floats
    corners: Integers | None = None
    sample = None

    @property
    def summary(self) -> BagSummary:
        return BagSummary(count=len(self.tiles), width=self.tiles.shape[1])

    def features(self, operation: str | None = None, rows: slice | None = None) -> Floats:
        return self.tiles[rows or slice(None)]

    def viewed(self, operations: Sequence[str], step: int) -> Floats:
        return self.tiles[None, :0]

    def viewed_rows(self) -> Integers:
        return np.arange(0)

    def coords(self) -> Integers | None:
        return self.corners
