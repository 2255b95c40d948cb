"""What fitting a method gives: something that scores a bag, and can be saved."""

from pathlib import Path
from typing import NamedTuple, Protocol

from torch import Tensor

from asc_kedro.space.places import Places


class Logits(NamedTuple):
    """A slide's logits, (heads, outputs), and its tiles', (tiles, outputs), which are NaN if it has none.

    A pooling may add its attention, (tiles, attention heads). A population adds members first.
    """

    slide: Tensor
    tiles: Tensor
    attention: Tensor | None = None


class Predictor(Protocol):
    def __call__(self, features: Tensor, places: Places | None = None) -> Logits:
        """Score one slide from its tiles, (tiles, width), projected if it was fitted on such."""

    def save(self, folder: Path) -> None:
        """Write the files from which its method's `load` makes it again."""
