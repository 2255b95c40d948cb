"""A folder of results: every version is kept, and the latest is published."""

from pathlib import Path
from typing import Any

from asc_kedro.datasets.base import LocalDataset
from asc_kedro.report.publish import publish, publish_into
from asc_kedro.runtime.files import Files, files_in, write_files


class ReportDataset(LocalDataset[Files]):
    """A folder that the user chose is written into, not swapped `whole`."""

    def __init__(self, publish: str, whole: bool = True, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._publish, self._whole = Path(publish), whole

    def load(self) -> Files:
        return files_in(self.load_path)

    def save(self, data: Files) -> None:
        folder = self.save_path
        write_files(data, folder.with_name(".unfinished"))
        folder.with_name(".unfinished").rename(folder)
        (publish if self._whole else publish_into)(files_in(folder), self._publish)
