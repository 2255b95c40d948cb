"""Stored encoders."""

from typing import TYPE_CHECKING, Any

from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.runtime.records import Record
from asc_kedro.runtime.store import Entry

if TYPE_CHECKING:
    from asc_kedro.encoders.network import TileEncoder

ARCHITECTURE, WEIGHTS = "architecture.json", "weights.safetensors"


class Architecture(Record):
    """All that rebuilds a network without a model hub, and how tiles are fed to it."""

    name: str
    arguments: dict[str, Any]
    input_size: int
    mean: tuple[float, float, float]
    std: tuple[float, float, float]


class Encoder(Record):
    """Stored weights, and the operations whose signs are fixed for them and all of their bags."""

    model: str
    method: str
    entry: Entry
    augment: AugmentSettings

    def network(self) -> "TileEncoder":
        """Load the PyTorch module."""
        from asc_kedro.encoders.network import TileEncoder

        return TileEncoder.load(self.entry.folder)


class Encoders(Record):
    """Each fold's encoder, by the fold's name."""

    folds: dict[str, Encoder]
