"""Stored bags, by fold and slide."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from asc_kedro.bags.hdf5 import read_datasets
from asc_kedro.cohort.records import Fold
from asc_kedro.runtime.arrays import Floats, Integers, read_arrays
from asc_kedro.runtime.records import Record
from asc_kedro.runtime.store import Entry

BAG, SUMMARY, ROWS = "bag.h5", "bag.json", "rows.safetensors"


class BagSummary(Record):
    """`span` is a tile's side in level-0 pixels. `corrupt` tiles were found, but not decoded."""

    count: int
    width: int
    operations: tuple[str, ...] = ()
    span: int | None = None
    corrupt: int = 0


class Bag(Record):
    """One slide's embeddings. Its views are in `sample` if only some tiles have them."""

    entry: Entry
    summary: BagSummary
    sample: Entry | None = None

    @classmethod
    def at(cls, entry: Entry) -> "Bag":
        return cls(entry=entry, summary=BagSummary.read(entry.folder / SUMMARY))

    def with_sample(self, sample: Entry, operations: tuple[str, ...]) -> "Bag":
        summary = self.summary.model_copy(update={"operations": operations})
        return Bag(entry=self.entry, summary=summary, sample=sample)

    @property
    def path(self) -> Path:
        return self.entry.folder / BAG

    def features(self, operation: str | None = None, rows: slice | None = None) -> Floats:
        """Read the tiles' embeddings, (tiles, width), or the viewed rows' views under an operation."""
        name = f"views/{operation}" if operation else "features"
        path = self.sample.folder / BAG if operation and self.sample else self.path
        features: Floats = read_datasets(path, [name], rows)[name]
        return features

    def viewed(self, operations: Sequence[str], step: int) -> Floats:
        """Read one in `step` of the viewed tiles, then their views: (1 + operations, tiles, width)."""
        names = ["features", *(f"views/{operation}" for operation in operations)]
        found = read_datasets(
            (self.sample or self.entry).folder / BAG, names, slice(None, None, step)
        )
        return np.stack([found[name] for name in names])

    def viewed_rows(self) -> Integers:
        """List the tiles that have true views, in ascending order."""
        if self.sample:
            return read_arrays(self.sample.folder / ROWS)["rows"]
        return np.arange(self.summary.count if self.summary.operations else 0)

    def coords(self) -> Integers | None:
        """Read each tile's level-0 top-left (x, y), if the bag has them."""
        return read_datasets(self.path, ["coords"]).get("coords")


class BagSize(NamedTuple):
    """A fold's average training bag."""

    tiles: float
    width: int
    operations: int

    @property
    def values(self) -> float:
        return self.tiles * self.width


class Bags(Record):
    """`sets[folds[name]][slide]` is a slide's bag. Folds that share an encoder share a set."""

    sets: tuple[dict[str, Bag], ...]
    folds: dict[str, int]
    operations: tuple[str, ...]
    """The views that every training slide has."""

    def __getitem__(self, fold: str) -> dict[str, Bag]:
        return self.sets[self.folds[fold]]

    def size(self, fold: Fold) -> BagSize:
        summaries = [self[fold.name][slide].summary for slide in fold.train]
        tiles = fmean(summary.count for summary in summaries)
        return BagSize(tiles, summaries[0].width, len(self.operations))
