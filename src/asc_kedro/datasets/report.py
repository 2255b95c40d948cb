"""A folder of results: every version is kept, and the latest is published."""

from pathlib import Path
from typing import Any

from asc_kedro.datasets.base import LocalDataset
from asc_kedro.report.publish import publish


class ReportDataset(LocalDataset[dict[str, bytes]]):
    """The content is the files' bytes, by their paths within the folder."""

    def __init__(self, publish: str, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._publish = Path(publish)

    def load(self) -> dict[str, bytes]:
        folder = self.load_path
        files = (path for path in sorted(folder.rglob("*")) if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}

    def save(self, data: dict[str, bytes]) -> None:
        folder = self.save_path
        scratch = folder.with_name(".unfinished")
        for name, content in data.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_bytes(content)
        publish(scratch.rename(folder), self._publish)
