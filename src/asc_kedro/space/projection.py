"""Projecting wide features on their principal directions."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from asc_kedro.bags.padding import cached_rows
from asc_kedro.runtime.tensors import read_tensors, write_tensors
from asc_kedro.space.standardiser import Standardiser

FOLDER, FILE = "projection", "projection.safetensors"
ITERATIONS, MOST_SPARE = 4, 34
LARGEST_HALF = torch.finfo(torch.float16).max


@dataclass(frozen=True)
class Projection:
    """z = (e - mean) axes. Shapes: mean (width,); axes (width, directions)."""

    mean: Tensor
    axes: Tensor

    @classmethod
    def fit(cls, tiles: Tensor, directions: int) -> "Projection":
        """Find the principal directions of standardised tiles, (tiles, width).

        Each is scaled to the square root of its spread, and all together to a mean variance of 1.
        The widest are mostly stain and kind of tissue, and would otherwise drown a rare lesion's.
        """
        standardiser = Standardiser.fit([tiles])
        standard = standardiser(tiles)
        spreads, axes = widest(standard, max(1, min(directions, len(tiles) - 1)))
        spreads = spreads.clamp(min=1e-3 * float(spreads.max())) / len(tiles) ** 0.5
        gains = spreads.rsqrt()
        gains /= (gains * spreads).square().mean().sqrt()
        return cls(standardiser.mean, (axes * gains / standardiser.scale[:, None]).flip(1))

    def __call__(self, features: Tensor) -> Tensor:
        """Project embeddings, (tiles, width), and round them to 16 bits as a bag's are."""
        parts = [(part - self.mean) @ self.axes for part in features.split(cached_rows(features))]
        return torch.cat(parts).clamp_(-LARGEST_HALF, LARGEST_HALF).half()

    def save(self, folder: Path) -> None:
        write_tensors(folder / FILE, vars(self))

    @classmethod
    def load(cls, folder: Path, device: str) -> "Projection":
        return cls(**read_tensors(folder / FILE, device))


def widest(tiles: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Find the singular values and directions of the `count` first principal components, narrowest first.

    This is subspace iteration, since finding all components costs the cube of the width.
    Shapes: tiles (tiles, width), centred; values (count,); directions (width, count).
    """
    width, seeded = tiles.shape[1], torch.Generator().manual_seed(0)
    followed = min(width, count + min(2 * count, MOST_SPARE))
    basis = torch.randn(width, followed, generator=seeded).to(tiles.device)
    for _ in range(ITERATIONS):
        basis = torch.linalg.qr(((tiles @ basis).T @ tiles).T).Q
    projected = tiles @ basis
    variances, turn = torch.linalg.eigh(projected.T @ projected)
    return variances[-count:].clamp(min=1e-12).sqrt(), basis @ turn[:, -count:]
