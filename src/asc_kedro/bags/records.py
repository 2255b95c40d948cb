"""Stored bags, by fold and slide."""

from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from asc_kedro.bags.hdf5 import read_datasets
from asc_kedro.cohort.records import Fold
from asc_kedro.runtime.arrays import Floats, Integers
from asc_kedro.runtime.records import Record
from asc_kedro.runtime.store import Entry

BAG, SUMMARY = "bag.h5", "bag.json"


class BagSummary(Record):
    """`span` is a tile's side in level-0 pixels. `corrupt` tiles were found, but not decoded."""

    count: int
    width: int
    operations: tuple[str, ...] = ()
    span: int | None = None
    corrupt: int = 0


class Bag(Record):
    """One slide's embeddings."""

    entry: Entry
    summary: BagSummary

    @classmethod
    def at(cls, entry: Entry) -> "Bag":
        return cls(entry=entry, summary=BagSummary.read(entry.folder / SUMMARY))

    @property
    def path(self) -> Path:
        return self.entry.folder / BAG

    def features(self, operation: str | None = None) -> Floats:
        """Read the tiles' embeddings, (tiles, width), or their view under an operation."""
        name = f"views/{operation}" if operation else "features"
        features: Floats = read_datasets(self.path, [name])[name]
        return features

    def coords(self) -> Integers | None:
        """Read each tile's level-0 top-left (x, y), if the bag has them."""
        return read_datasets(self.path, ["coords"]).get("coords")


class BagSize(NamedTuple):
    """A fold's average bag."""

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
        summaries = [self[fold.name][slide].summary for slide in fold.slides]
        tiles = fmean(summary.count for summary in summaries)
        return BagSize(tiles, summaries[0].width, len(self.operations))
