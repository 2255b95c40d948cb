"""Projecting features: on their principal directions if they are wide, and away from stain."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from asc_kedro.bags.padding import cached_rows
from asc_kedro.runtime.tensors import read_tensors, write_tensors
from asc_kedro.space.components import widest
from asc_kedro.space.stain import Stain
from asc_kedro.space.standardiser import Standardiser

FOLDER, FILE = "projection", "projection.safetensors"
LARGEST_HALF = torch.finfo(torch.float16).max


@dataclass(frozen=True)
class Projection:
    """z = (e - mean) axes. Shapes: mean (width,); axes (width, directions)."""

    mean: Tensor
    axes: Tensor

    @classmethod
    def fit(cls, tiles: Tensor, directions: int | None, stain: Stain | None = None) -> "Projection":
        """Standardise tiles, (tiles, width), damp their stain, and find so many principal directions.

        Each is scaled to the square root of its spread, and all together to a mean variance of 1.
        This half-way whitening keeps the widest, mostly kinds of tissue, from drowning a rare lesion's.
        """
        standardiser = Standardiser.fit([tiles])
        standard = standardiser(tiles)
        if stain:
            standard = stain(standard * standardiser.scale) / standardiser.scale
        if directions:
            spreads, axes = widest(standard, max(1, min(directions, len(tiles) - 1)))
            spreads = spreads.clamp(min=1e-3 * float(spreads.max())) / len(tiles) ** 0.5
            axes = (axes * spreads.rsqrt() / spreads.mean().sqrt()).flip(1)
        else:
            axes = torch.eye(tiles.shape[1]).to(standard) / standard.square().mean().sqrt().clamp(
                min=1e-6
            )
        axes /= standardiser.scale[:, None]
        return cls(standardiser.mean, stain.before(axes) if stain else axes)

    def __call__(self, features: Tensor) -> Tensor:
        """Project embeddings, (tiles, width), and round them to 16 bits as a bag's are."""
        parts = [(part - self.mean) @ self.axes for part in features.split(cached_rows(features))]
        return torch.cat(parts).clamp_(-LARGEST_HALF, LARGEST_HALF).half()

    def save(self, folder: Path) -> None:
        write_tensors(folder / FILE, vars(self))

    @classmethod
    def load(cls, folder: Path, device: str) -> "Projection":
        return cls(**read_tensors(folder / FILE, device))
