"""The space in which tiles are compared: centred, with its widest directions flattened, at unit length."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from asc_kedro.space.components import widest

SAMPLE = 8192


@dataclass(frozen=True)
class UnitSpace:
    """Shapes: centre (width,); axes (width, flattened), orthonormal; cuts (flattened,), in [0, 1]."""

    centre: Tensor
    axes: Tensor
    cuts: Tensor

    @classmethod
    def of(cls, *sides: Tensor, centred: bool = True, flatten: int = 0) -> "UnitSpace":
        """Fit on a gallery. Its `flatten` widest directions are narrowed to the width of the next.

        Those often hold stain and scanner, and would decide every similarity alone.
        """
        count = sum(map(len, sides))
        mean = torch.stack([side.sum(0, dtype=torch.float32) for side in sides]).sum(0) / count
        axes, cuts = mean.new_zeros(len(mean), 0), mean.new_zeros(0)
        if flatten := min(flatten, count // 8, len(mean) // 4):
            sample = torch.cat([side[:: math.ceil(count / SAMPLE)] for side in sides]) - mean
            spreads, directions = widest(sample, flatten + 1)
            axes, cuts = directions[:, 1:].contiguous(), 1 - spreads[0] / spreads[1:]
        return cls(mean * centred, axes, cuts)

    def __call__(self, features: Tensor) -> Tensor:
        """Map embeddings as stored, (tiles, width), to unit vectors in fp32."""
        vectors = features.to(torch.float32, copy=True).sub_(self.centre)
        if len(self.cuts):
            vectors.addmm_(vectors @ self.axes * self.cuts, self.axes.T, alpha=-1)
        return vectors.div_(vectors.norm(dim=1, keepdim=True).clamp_(min=1e-12))
