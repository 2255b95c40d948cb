"""Mean and max pooling of a linear classifier's tile logits.

Shapes: bag (members, tiles, width); the slide's logits (members, 1, outputs).
"""

import torch
from torch import Tensor

from asc_kedro.methods.predictor import Logits
from asc_kedro.mil.layers import Backward, Layers, Pooling, Shape, pick


def shapes(width: int, outputs: int) -> dict[str, Shape]:
    return {"tile": Shape(width, outputs)}


def mean(layers: Layers, bag: Tensor, padding: Tensor) -> tuple[Logits, Backward]:
    tiles, shares = layers["tile"](bag), padding.mT.softmax(-1)

    def backward(d_slide: Tensor) -> None:
        layers["tile"].learn(shares @ bag, d_slide)

    return Logits(shares @ tiles, tiles), backward


def maximum(layers: Layers, bag: Tensor, padding: Tensor) -> tuple[Logits, Backward]:
    tiles = layers["tile"](bag)
    top, critical = (tiles + padding.clamp(max=0)).max(1)

    def backward(d_slide: Tensor) -> None:
        layers["tile"].learn(pick(bag, critical), torch.diag_embed(d_slide[:, 0]))

    return Logits(top[:, None], tiles), backward


MEAN = Pooling(shapes, mean, "the mean of a tile classifier's scores", "mean-pooling MIL")
MAX = Pooling(shapes, maximum, "the highest of a tile classifier's scores", "max-pooling MIL")
