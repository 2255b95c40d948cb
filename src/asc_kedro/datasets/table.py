"""A table as Parquet, and optionally as CSV in the reporting folder."""

from pathlib import Path
from typing import Any

import pandas as pd
from kedro_datasets.pandas import ParquetDataset

from asc_kedro.datasets.base import versions
from asc_kedro.report.publish import publish_file
from asc_kedro.report.tables import to_csv
from asc_kedro.runtime.files import atomic
from asc_kedro.runtime.records import FORMAT, check_format


class TableDataset(ParquetDataset):
    """Kedro's Parquet dataset, saved atomically and with a format version."""

    def __init__(self, publish: str | None = None, lasting: bool = False, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._publish, self._lasting, self._glob_function = publish, lasting, versions

    def load(self) -> pd.DataFrame:
        table: pd.DataFrame = super().load()
        check_format(table.attrs.pop("format"), Path(self._get_load_path()))
        return table

    def save(self, data: pd.DataFrame) -> None:
        table = data.copy(deep=False)
        table.attrs = {"format": FORMAT}
        with atomic(Path(self._get_save_path())) as scratch:
            ParquetDataset(filepath=str(scratch), save_args={"index": False}).save(table)
        if self._publish:
            publish_file(to_csv(data), Path(self._publish), self._lasting)
