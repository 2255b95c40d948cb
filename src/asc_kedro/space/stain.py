"""Damping the directions in which a change of stain or scanner moves embeddings."""

from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from asc_kedro.runtime.tensors import read_tensors, write_tensors
from asc_kedro.space.components import widest
from asc_kedro.space.standardiser import Standardiser

FILE = "stain.safetensors"
STAIN_OPERATIONS = (
    "Contrast",
    "Color",
    "Brightness",
    "Sharpness",
    "Haematoxylin",
    "Eosin",
    "Hue",
    "Blur",
)
"""Those that a laboratory could cause."""
DIRECTIONS, DAMPING = 64, 400


@dataclass(frozen=True)
class Stain:
    """The linear map e - (e into) out. Shapes: into (width, directions); out (directions, width)."""

    into: Tensor
    out: Tensor

    @classmethod
    def fit(cls, originals: Tensor, views: Tensor) -> "Stain":
        """Shrink a direction that holds the share s of all displacement by sqrt(1 + DAMPING s).

        Every operation counts alike. A few directions hold most, and all but vanish.
        Shapes: originals (tiles, width); views (operations, tiles, width).
        """
        scale = Standardiser.fit([originals]).scale
        moves = (views - originals) / scale
        moves /= moves.square().sum((1, 2), keepdim=True).mul(len(views)).sqrt().clamp(min=1e-12)
        moves = moves.flatten(0, 1)
        spreads, axes = widest(moves, min(DIRECTIONS, *moves.shape))
        cuts = 1 - (1 + DAMPING * spreads.square()).rsqrt()
        return cls(axes * cuts / scale[:, None], axes.T * scale)

    def __call__(self, embeddings: Tensor) -> Tensor:
        """Shapes: embeddings and result (tiles, width)."""
        return embeddings - embeddings.float() @ self.into @ self.out

    def before(self, weights: Tensor) -> Tensor:
        """Turn weights for damped embeddings, (width, outputs), into weights for embeddings as they are."""
        return weights - self.into @ (self.out @ weights)

    def save(self, folder: Path) -> None:
        write_tensors(folder / FILE, vars(self))

    @classmethod
    def load(cls, folder: Path, device: str) -> "Stain":
        return cls(**read_tensors(folder / FILE, device))
