"""A table as Parquet, and optionally as CSV in the reporting folder."""

import json
from pathlib import Path
from typing import Any, NewType

import pandas as pd

from asc_kedro.datasets.base import LocalDataset
from asc_kedro.report.publish import publish_file
from asc_kedro.report.tables import to_csv
from asc_kedro.runtime.files import atomic
from asc_kedro.runtime.records import FORMAT, check_format

TablePreview = NewType("TablePreview", dict[str, Any])
"""kedro-viz goes by this type's name."""


class TableDataset(LocalDataset[pd.DataFrame]):
    def __init__(self, publish: str | None = None, lasting: bool = False, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._publish, self._lasting = publish, lasting

    def load(self) -> pd.DataFrame:
        table = pd.read_parquet(self.load_path)
        check_format(table.attrs.pop("format"), self.load_path)
        return table

    def save(self, data: pd.DataFrame) -> None:
        table = data.copy(deep=False)
        table.attrs = {"format": FORMAT}
        with atomic(self.save_path) as scratch:
            table.to_parquet(scratch, index=False)
        if self._publish:
            publish_file(to_csv(data), Path(self._publish), self._lasting)

    def preview(self, nrows: int = 12) -> TablePreview:
        rows = self.load().head(nrows).to_json(orient="split", double_precision=4)
        return TablePreview(json.loads(rows))
