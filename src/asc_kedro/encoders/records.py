"""Stored encoders, and their consistency."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from asc_kedro.augment.settings import OperationSettings
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.files import Files
from asc_kedro.runtime.records import Record
from asc_kedro.runtime.store import Entry

if TYPE_CHECKING:
    from asc_kedro.encoders.network import TileEncoder

ARCHITECTURE, WEIGHTS, HISTORY = "architecture.json", "weights.safetensors", "history.json"
FILES = (ARCHITECTURE, WEIGHTS, HISTORY)
MEASURES, PICTURES = "consistency.json", "pictures.safetensors"

Colour = tuple[float, float, float]
Pooling = Literal["model", "cls", "mean", "cls_and_mean"]
Crops = Literal["whole", "centre", "five"]
Interpolation = Literal["bilinear", "bicubic"]
LibraryName = Literal["timm", "transformers", "conch"]
Precision = Literal["bf16", "mixed", "fp16", "fp32"]
"""On a device with 16-bit products: all in bf16; only the products; those in fp16 on any GPU; nothing."""


class Architecture(Record):
    """All that rebuilds a network without a model hub, and how tiles are fed to it."""

    name: str
    arguments: dict[str, Any]
    input_size: int
    mean: Colour
    std: Colour
    pooling: Pooling = "model"
    crops: Crops = "whole"
    resize: int | None = None
    """The side of a tile before it is cropped. By default, 256 for each 224 of `input_size`."""
    interpolation: Interpolation = "bilinear"
    layer: int | None = None
    precision: Precision = "bf16"
    library: LibraryName = "timm"
    code: str | None = None
    """The repository or folder whose own code builds the network, if the library's cannot."""


class Phase(Record):
    """One stretch of training, and each part of its loss at every step."""

    objective: str
    batch_size: int
    curves: dict[str, list[float]]

    @property
    def steps(self) -> int:
        return max(map(len, self.curves.values()))


class History(Record):
    """Where an encoder's weights come from."""

    model: str
    card: str | None = None
    """The short name of the pathology encoder that `model` is, or is like."""
    phases: tuple[Phase, ...] = ()
    slides: tuple[str, ...] = ()
    """The content hashes of the slides that it was trained on."""
    augment: OperationSettings | None = None
    """The operations under which it was trained to be consistent."""


class Encoder(Record):
    """Stored weights, and the operations whose signs are fixed for them and all of their bags."""

    model: str
    method: str
    entry: Entry
    augment: OperationSettings

    @property
    def signature(self) -> str:
        """The name that its bags record, which tells these weights from any others."""
        return f"{Path(self.model).name}@{self.entry.digest[:12]}"

    def network(self) -> "TileEncoder":
        """Load the PyTorch module."""
        from asc_kedro.encoders.network import TileEncoder

        return TileEncoder.load(self.entry.folder)

    def history(self) -> History:
        return History.read(self.entry.folder / HISTORY)

    def files(self) -> Files:
        """List the files of a folder that `backbone.model` can name."""
        return {name: self.entry.folder / name for name in FILES}


class Encoders(Record):
    """Each fold's encoder, by the fold's name."""

    folds: dict[str, Encoder]


class Measures(Record):
    """An encoder's error and displacement, by operation."""

    error: dict[str, float]
    displacement: dict[str, float]


class Consistency(Record):
    """Each fold's measures, and the stored pictures of the shipped fold's encoder."""

    folds: dict[str, Measures] = {}  # noqa: RUF012
    pictures: Entry | None = None


def require_encoder(encoders: Encoders) -> None:
    if not encoders.folds:
        raise UserError(
            "The cohort's features are used as they are, so there is no backbone to train or measure."
        )
