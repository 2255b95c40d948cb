"""Standardising features."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

CHUNK = 1024


@dataclass(frozen=True)
class Standardiser:
    """Gives each feature zero mean and unit variance over the tiles that it was fitted on."""

    mean: Tensor
    scale: Tensor

    @classmethod
    def fit(cls, bags: Iterable[Tensor]) -> "Standardiser":
        count, total, squares = 0, torch.zeros(()), torch.zeros(())
        for chunk in (chunk for bag in bags for chunk in bag.split(CHUNK)):
            tiles = chunk.double()
            count += len(tiles)
            total, squares = total + tiles.sum(0), squares + tiles.square().sum(0)
        mean = total / count
        spread = (squares / count - mean.square()).clamp(min=0).sqrt()
        # A feature that never varies in training must not be blown up where it does.
        scale = torch.where(spread > 1e-4 * spread.max(), spread, spread.max().clamp(min=1))
        return cls(mean.float(), scale.float())

    @classmethod
    def identity(cls, device: str) -> "Standardiser":
        return cls(torch.zeros(1, device=device), torch.ones(1, device=device))

    def __call__(self, features: Tensor) -> Tensor:
        return features.to(torch.float32, copy=True).sub_(self.mean).div_(self.scale)
