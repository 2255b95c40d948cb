"""A figure as PNG, which kedro-viz can show."""

import base64
from typing import NewType

from asc_kedro.datasets.base import LocalDataset
from asc_kedro.runtime.files import atomic

ImagePreview = NewType("ImagePreview", str)
"""kedro-viz goes by this type's name."""


class PlotDataset(LocalDataset[bytes]):
    def load(self) -> bytes:
        return self.load_path.read_bytes()

    def save(self, data: bytes) -> None:
        with atomic(self.save_path) as scratch:
            scratch.write_bytes(data)

    def preview(self) -> ImagePreview:
        return ImagePreview(base64.b64encode(self.load()).decode())
