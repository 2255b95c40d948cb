"""A figure as PNG, which kedro-viz can show."""

import base64
import io
from pathlib import Path
from typing import Any, NewType

from kedro_datasets.matplotlib import MatplotlibDataset
from matplotlib.figure import Figure

from asc_kedro.datasets.base import versions
from asc_kedro.report.figures.style import styled
from asc_kedro.runtime.files import atomic

ImagePreview = NewType("ImagePreview", str)
"""kedro-viz goes by this type's name."""


class PlotDataset(MatplotlibDataset):
    """Kedro's Matplotlib dataset, saved atomically. It loads as the bytes of a PNG."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._glob_function = versions

    def load(self) -> bytes:
        return Path(self._get_load_path()).read_bytes()

    def save(self, data: Figure) -> None:
        options = {"format": "png", "dpi": 130}
        with atomic(Path(self._get_save_path())) as scratch, styled():
            MatplotlibDataset(filepath=str(scratch), save_args=options).save(data)

    def preview(self) -> ImagePreview:
        """kedro-viz stretches a picture to about three by two, so it is padded to that."""
        from PIL import Image, ImageOps

        with Image.open(self._get_load_path()) as plot:
            width = max(plot.width, plot.height * 3 // 2)
            padded = ImageOps.pad(plot, (width, width * 2 // 3), color="white")
        padded.save(buffer := io.BytesIO(), "PNG")
        return ImagePreview(base64.b64encode(buffer.getvalue()).decode())
