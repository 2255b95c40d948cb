"""What the dataset classes share."""

from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from kedro.io import AbstractVersionedDataset, DatasetError, Version

Content = TypeVar("Content")


class LocalDataset(AbstractVersionedDataset[Content, Content]):
    def __init__(
        self, filepath: str, version: Version | None = None, metadata: dict[str, Any] | None = None
    ) -> None:
        super().__init__(PurePosixPath(filepath), version, _exists, self._versions)
        self.metadata = metadata

    @property
    def load_path(self) -> Path:
        return Path(self._get_load_path())

    @property
    def save_path(self) -> Path:
        return Path(self._get_save_path())

    def _versions(self, pattern: str) -> list[str]:
        """Kedro's own search would take brackets in the project's path for a pattern."""
        folder = Path(self._filepath)
        return [str(path) for path in folder.glob(f"*/{folder.name}")]

    def _exists(self) -> bool:
        try:
            return self.load_path.exists()
        except DatasetError:
            return False

    def _describe(self) -> dict[str, Any]:
        return {"filepath": self._filepath, "version": self._version}


def _exists(path: str) -> bool:
    return Path(path).exists()
