"""A stage's record as JSON: a small result as it is, or a manifest into the store."""

from pathlib import Path
from typing import Any

from kedro.utils import load_obj

from asc_kedro.datasets.base import LocalDataset
from asc_kedro.runtime.records import Record


class RecordDataset(LocalDataset[Record]):
    def __init__(self, record: str, store: str, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._record, self._store = record, Path(store)

    def load(self) -> Record:
        kind: type[Record] = load_obj(self._record)
        return kind.read(self.load_path, self._store)

    def save(self, data: Record) -> None:
        data.write(self.save_path, self._store)
