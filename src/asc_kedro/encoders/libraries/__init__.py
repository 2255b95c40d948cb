"""The libraries that build networks. Each takes seconds to import, so only the one in use is."""

from importlib import import_module
from typing import Any, NamedTuple, Protocol

from torch import Tensor

from asc_kedro.encoders.pathology import Card
from asc_kedro.encoders.records import Architecture, LibraryName
from asc_kedro.runtime.device import Device


class Reading(NamedTuple):
    """What a network makes of a batch of images."""

    tokens: Tensor
    """Shape: (batch, tokens, width). A feature map has one token for each position."""
    prefix: int
    """How many tokens come before the patches': the class token, and any registers."""
    pooled: Tensor | None = None
    """The network's own embedding, (batch, width), if it has one."""


class Library(Protocol):
    """The functions of each module in this package."""

    def describe(self, card: Card, config: dict[str, Any]) -> dict[str, Any]:
        """Return fields of `Architecture`, from the card's arguments and the model's config.json."""

    def download(
        self, architecture: Architecture, card: Card, pretrained: bool
    ) -> tuple[Architecture, Any]:
        """Build the network with its makers' weights. The architecture gains what that showed."""

    def weights(self, network: Any) -> dict[str, Tensor]:
        """Return the weights under names that later versions of the library will know."""

    def restore(self, architecture: Architecture, weights: dict[str, Tensor]) -> Any:
        """Build the network without a model hub."""

    def read(self, network: Any, images: Tensor, architecture: Architecture) -> Reading:
        """Run the network on normalised images."""

    def speed_up(
        self, network: Any, architecture: Architecture, device: Device, frozen: bool
    ) -> None:
        """Make changes that save time and leave the embeddings as they are."""


def library(name: LibraryName) -> Library:
    module: Any = import_module(f"{__name__}.{name}_models")
    found: Library = module
    return found


def as_tokens(features: Tensor) -> Tensor:
    """Turn a feature map, (batch, width, rows, columns), into tokens. Tokens stay as they are."""
    return features.flatten(2).mT if features.ndim == 4 else features
