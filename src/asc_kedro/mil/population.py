"""A population: models that differ only in their bounds or their seeds, all stepping at once."""

import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.adam import adam

from asc_kedro.bags.interpolation import interpolate
from asc_kedro.mil.layers import Pooling, Weights, layers_of
from asc_kedro.runtime.device import Device
from asc_kedro.tasks import Task

BETAS = (0.5, 0.9)
ALIGNMENT = 32
"""Fast kernels want each matrix to start at a multiple of so many values."""


class Population:
    """All weights lie in one vector, so that Adam is one fused update.

    That vector keeps the starting weights' precision. Products use a copy in the device's.
    """

    def __init__(
        self,
        pooling: Pooling,
        task: Task,
        start: Weights,
        members: int,
        weight_decay: float,
        device: Device,
    ) -> None:
        self._pooling, self._members, self._decay = pooling, members, weight_decay
        self._task = task
        stacked = {name: weight.expand(members, -1, -1) for name, weight in start.items()}
        self._shapes = {name: weight.shape for name, weight in stacked.items()}
        self._master = torch.cat([_padded(weight) for weight in stacked.values()]).to(device.name)
        self._gradient, self._first, self._second = (
            torch.zeros_like(self._master) for _ in range(3)
        )
        self._outputs = start["tile.bias"].shape[2]
        self._count = torch.zeros((), device=device.name)
        self._working = self._master.to(device.dtype)
        self._working_gradient = self._gradient.to(device.dtype)
        self._layers = layers_of(self._split(self._working), self._split(self._working_gradient))

    @property
    def weights(self) -> Weights:
        return self._split(self._master)

    def step(
        self,
        original: Tensor,
        strong: Tensor,
        padding: Tensor,
        row: Tensor,
        drift: Tensor | None = None,
    ) -> None:
        """Take one Adam step on the task's loss of one bag, averaged over heads and outputs.

        All members share a bag, (tiles, width), or each has its own, (members, tiles, width).
        All that varies is in tensors, so that a GPU can replay the step. `row` holds the learning
        rate, each member's magnitude and, for each bag, the task's two loss terms.
        `drift`, (members, width), is added to all of the bag's tiles.
        """
        dtype, outputs = self._working.dtype, self._outputs
        rate, magnitudes, labels = row.split_with_sizes(
            [1, self._members, len(row) - 1 - self._members]
        )
        terms = labels.view(-1, 2, outputs).split_with_sizes([1, 1], 1)
        # A graph keeps the two in separate buffers, so it always interpolates.
        if strong is original and drift is None:
            bag = original.to(dtype).expand(self._members, -1, -1).contiguous()
        else:
            bag = interpolate(original.to(dtype), strong.to(dtype), magnitudes.to(dtype))
        if drift is not None:
            bag.add_(drift.to(dtype)[:, None])
        logits, backward = self._pooling.forward(self._layers, bag, padding)
        error = self._task.gradient(logits.slide.to(row.dtype), *terms)
        backward(error.div_(error.shape[1] * outputs).to(dtype))
        self._gradient.copy_(self._working_gradient)
        self._update(rate[0])
        self._working.copy_(self._master)

    def _update(self, rate: Tensor) -> None:
        adam(
            [self._master],
            [self._gradient],
            [self._first],
            [self._second],
            [],
            [self._count],
            fused=True,
            capturable=self._master.is_cuda,
            lr=rate,
            beta1=BETAS[0],
            beta2=BETAS[1],
            weight_decay=self._decay,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )

    def _split(self, vector: Tensor) -> Weights:
        parts = vector.split([_aligned(shape.numel()) for shape in self._shapes.values()])
        return {
            name: part[: shape.numel()].view(shape)
            for (name, shape), part in zip(self._shapes.items(), parts, strict=True)
        }


def _aligned(count: int) -> int:
    return count + -count % ALIGNMENT


def _padded(weight: Tensor) -> Tensor:
    return functional.pad(weight.flatten(), (0, _aligned(weight.numel()) - weight.numel()))
