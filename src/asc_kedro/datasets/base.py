"""What the dataset classes share."""

from pathlib import Path, PurePosixPath
from typing import Any

from kedro.io import AbstractVersionedDataset, DatasetError, Version


class LocalDataset[Content](AbstractVersionedDataset[Content, Content]):
    def __init__(
        self, filepath: str, version: Version | None = None, metadata: dict[str, Any] | None = None
    ) -> None:
        super().__init__(PurePosixPath(filepath), version, _exists, versions)
        self.metadata = metadata

    @property
    def load_path(self) -> Path:
        return Path(self._get_load_path())

    @property
    def save_path(self) -> Path:
        return Path(self._get_save_path())

    def _exists(self) -> bool:
        try:
            return self.load_path.exists()
        except DatasetError:
            return False

    def _describe(self) -> dict[str, Any]:
        return {"filepath": self._filepath, "version": self._version}


def versions(pattern: str) -> list[str]:
    """Match `folder/*/name`. Kedro's own search would take brackets in the folder's path for a pattern."""
    path = Path(pattern)
    return [str(found) for found in path.parents[1].glob(f"*/{path.name}")]


def _exists(path: str) -> bool:
    return Path(path).exists()
