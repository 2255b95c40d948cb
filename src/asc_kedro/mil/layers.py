"""Linear layers with separate weights for each member of a population.

A MIL step is so small that autograd's bookkeeping and copies cost as much as its arithmetic. So each
pooling writes its own backward pass, from the three products here, and tests hold it to autograd.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from asc_kedro.methods.predictor import Logits

Weights = dict[str, Tensor]
"""`<layer>.weight` (members, inputs, outputs) and `<layer>.bias` (members, 1, outputs)."""


LONG = 1000


class Shape(NamedTuple):
    """A hidden layer starts orthogonal. A classifier starts at zero, where it misleads nothing."""

    inputs: int
    outputs: int
    hidden: bool = False


class Linear:
    """Shapes: x (members, rows, inputs); y and its gradient (members, rows, outputs)."""

    def __init__(self, name: str, weights: Weights, gradients: Weights) -> None:
        self._weight, self._bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        self._transposed = self._weight.mT
        self._d_weight = gradients.get(f"{name}.weight")
        self._d_bias = gradients.get(f"{name}.bias")

    def __call__(self, x: Tensor) -> Tensor:
        # Products with a single row are far slower through bmm, which runs them a value at a time.
        if x.shape[1] == 1:
            return (x * self._transposed).sum(2).unsqueeze_(1).add_(self._bias)
        return product(x, self._weight).add_(self._bias)

    def learn(self, x: Tensor, d_y: Tensor) -> None:
        """Write the gradients of the weight and the bias."""
        assert self._d_weight is not None
        if x.shape[1] >= LONG and x.is_cpu:
            # A CPU first copies the transposed factor, so transpose the narrower one.
            self._d_weight.copy_(torch.bmm(d_y.mT, x).mT)
        else:
            (torch.mul if x.shape[1] == 1 else torch.bmm)(x.mT, d_y, out=self._d_weight)
        torch.sum(d_y, 1, keepdim=True, out=self._d_bias)

    def back(self, d_y: Tensor) -> Tensor:
        """Return the gradient of x."""
        return (torch.mul if d_y.shape[2] == 1 else torch.bmm)(d_y, self._transposed)


Layers = Mapping[str, Linear]
Backward = Callable[[Tensor], None]
"""Takes the gradient of the slide's logits, and has every layer learn."""


@dataclass(frozen=True)
class Pooling:
    """`shapes` takes a width and a number of outputs.

    `forward` takes a bag, (members, tiles, width), and its padding, (tiles, 1) or (members, tiles, 1):
    the logarithm of how many tiles a row stands for, which is minus infinity where it must count for nothing.
    """

    shapes: Callable[[int, int], dict[str, Shape]]
    forward: Callable[[Layers, Tensor, Tensor], tuple[Logits, Backward]]
    phrase: str
    title: str
    """Its name in a paper."""

    def start(self, width: int, outputs: int, seed: int, orthogonal: bool = False) -> Weights:
        """Draw one member's starting weights. The published recipe has all layers `orthogonal`."""
        generator, weights = torch.Generator().manual_seed(seed), {}
        for name, shape in self.shapes(width, outputs).items():
            weight = torch.zeros(shape.inputs, shape.outputs)
            if shape.hidden or orthogonal:
                torch.nn.init.orthogonal_(weight, generator=generator)
            weights[f"{name}.weight"] = weight[None]
            weights[f"{name}.bias"] = torch.zeros(1, 1, shape.outputs)
        return weights


def layers_of(weights: Weights, gradients: Weights | None = None) -> Layers:
    names = {key.rpartition(".")[0] for key in weights}
    return {name: Linear(name, weights, gradients or {}) for name in names}


def product(rows: Tensor, columns: Tensor) -> Tensor:
    """Do `bmm`. With a single column, the transposed product is twice as fast."""
    if columns.shape[2] == 1:
        return torch.bmm(columns.view(len(rows), 1, -1), rows.mT).view(len(rows), -1, 1)
    return torch.bmm(rows, columns)


def pick(rows: Tensor, index: Tensor) -> Tensor:
    """Shapes: rows (members, tiles, width); index (members, picks); result (members, picks, width)."""
    return rows.gather(1, index[..., None].expand(-1, -1, rows.shape[2]))


def back_through_softmax(attention: Tensor, d_attention: Tensor) -> Tensor:
    """Shapes: all (members, tiles, heads), the softmax being over tiles."""
    weighted = d_attention.mul_(attention)
    return weighted.addcmul_(attention, weighted.sum(1, keepdim=True), value=-1)


def back_through_tanh(y: Tensor, d_y: Tensor) -> Tensor:
    torch.ops.aten.tanh_backward.grad_input(d_y, y, grad_input=d_y)
    return d_y


def back_through_relu(y: Tensor, d_y: Tensor) -> Tensor:
    torch.ops.aten.threshold_backward.grad_input(d_y, y, 0, grad_input=d_y)
    return d_y
