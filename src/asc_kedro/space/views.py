"""Predicting a tile's views from its embedding, given the true views of a sample."""

from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from asc_kedro.runtime.tensors import read_tensors, write_tensors
from asc_kedro.space.components import eigen, widest

FILE = "view_map.safetensors"
RANK, PARTS = 256, 4
PENALTIES = (0.3, 1, 3, 10, 30, 1e6)
"""As multiples of a tile's mean squared norm. The last leaves only the mean displacement."""


@dataclass(frozen=True)
class ViewMap:
    """For each operation, a ridge regression from an embedding e to its displacement e_op - e.

    `explained` is the share of each operation's squared displacement that was predicted on slides
    left out of the fit.
    Shapes: centre (width,); basis (width, rank); weights (operations, rank, width); shifts
    (operations, width); explained (operations,).
    """

    centre: Tensor
    basis: Tensor
    weights: Tensor
    shifts: Tensor
    explained: Tensor

    @classmethod
    def fit(cls, originals: Tensor, views: Tensor, slides: Tensor) -> "ViewMap":
        """Choose each operation's penalty by cross-validation over slides.

        Shapes: originals (tiles, width); views (operations, tiles, width); slides (tiles,), the
        number of each tile's slide, of which there are at least two.
        """
        centre, moves = originals.mean(0), views - originals
        centred = originals - centre
        basis = widest(centred, min(RANK, *centred.shape))[1]
        inputs = centred @ basis
        penalties = inputs.new_tensor(PENALTIES) * inputs.square().sum(1).mean().clamp(min=1e-12)
        errors = inputs.new_zeros(len(PENALTIES), len(views))
        for part in (slides % PARTS).unique():
            out = slides % PARTS == part
            middle, shifts = inputs[~out].mean(0), moves[:, ~out].mean(1, keepdim=True)
            weights = _ridge(inputs[~out] - middle, moves[:, ~out] - shifts, penalties[:, None])
            for error, fitted in zip(errors, weights, strict=True):
                missed = (inputs[out] - middle) @ fitted + shifts - moves[:, out]
                error += missed.square().sum((1, 2))
        least, best = errors.min(0)
        explained = 1 - least / moves.square().sum((1, 2)).clamp(min=1e-12)
        return cls(centre, basis, _ridge(inputs, moves, penalties[best]), moves.mean(1), explained)

    def __call__(self, originals: Tensor, operation: int) -> Tensor:
        """Predict one operation's views. Shapes: originals and result (tiles, width)."""
        moves = (originals - self.centre) @ self.basis @ self.weights[operation]
        return moves.add_(self.shifts[operation]).add_(originals)

    def save(self, folder: Path) -> None:
        write_tensors(folder / FILE, vars(self))

    @classmethod
    def load(cls, folder: Path, device: str) -> "ViewMap":
        return cls(**read_tensors(folder / FILE, device))


def _ridge(inputs: Tensor, targets: Tensor, penalties: Tensor) -> Tensor:
    """Shapes: inputs (tiles, rank), centred; targets (operations, tiles, width); penalties broadcast
    against (operations,); result (..., operations, rank, width).
    """
    # One decomposition serves all penalties. Batched LU also fails in MKL on several threads.
    variances, axes = eigen(inputs.T @ inputs)
    gains = 1 / (variances + penalties[..., None])
    weights: Tensor = axes @ (gains[..., None] * ((inputs @ axes).T @ targets))
    return weights
