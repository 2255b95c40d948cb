"""A figure as PNG, which kedro-viz can show."""

import base64
import io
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
        """kedro-viz stretches a picture to about three by two, so it is padded to that."""
        from PIL import Image, ImageOps

        with Image.open(self.load_path) as plot:
            width = max(plot.width, plot.height * 3 // 2)
            padded = ImageOps.pad(plot, (width, width * 2 // 3), color="white")
        padded.save(buffer := io.BytesIO(), "PNG")
        return ImagePreview(base64.b64encode(buffer.getvalue()).decode())
