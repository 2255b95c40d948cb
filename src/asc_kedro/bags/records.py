"""Stored bags, by fold and slide."""

from pathlib import Path

from asc_kedro.bags.hdf5 import read_datasets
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


class Bags(Record):
    """`sets[folds[name]][slide]` is a slide's bag. Folds that share an encoder share a set."""

    sets: tuple[dict[str, Bag], ...]
    folds: dict[str, int]
    operations: tuple[str, ...]
    """The views that every training slide has."""

    def __getitem__(self, fold: str) -> dict[str, Bag]:
        return self.sets[self.folds[fold]]
