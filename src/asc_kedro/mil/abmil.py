"""Gated-attention MIL (Ilse, Tomczak and Welling, 2018), with one attention for each output."""

from torch import Tensor

from asc_kedro.methods.predictor import Logits
from asc_kedro.mil.layers import (
    Backward,
    Layers,
    Pooling,
    Shape,
    back_through_softmax,
    back_through_tanh,
)

HIDDEN = 128


def shapes(width: int, outputs: int) -> dict[str, Shape]:
    return {
        "tile": Shape(width, outputs),
        "content": Shape(width, HIDDEN, hidden=True),
        "gate": Shape(width, HIDDEN, hidden=True),
        "attend": Shape(HIDDEN, outputs),
    }


def forward(layers: Layers, bag: Tensor, padding: Tensor) -> tuple[Logits, Backward]:
    """Weigh tiles by softmax(w (tanh(V h) * sigmoid(U h))), and classify their mean.

    The classifier is linear, so that is the weighted mean of the tiles' logits.
    Shapes: bag (members, tiles, width); the slide's logits (members, 1, outputs).
    """
    tiles = layers["tile"](bag)
    content, gate = layers["content"](bag).tanh_(), layers["gate"](bag).sigmoid_()
    gated = content * gate
    attention = layers["attend"](gated).add_(padding).softmax(1)

    def backward(d_slide: Tensor) -> None:
        layers["tile"].learn(bag, attention * d_slide)
        d_scores = back_through_softmax(attention, tiles * d_slide)
        layers["attend"].learn(gated, d_scores)
        d_gated = layers["attend"].back(d_scores)
        layers["content"].learn(bag, back_through_tanh(content, d_gated * gate))
        layers["gate"].learn(bag, d_gated.mul_(gated).mul_(1 - gate))

    return Logits((attention * tiles).sum(1, keepdim=True), tiles, attention), backward


ABMIL = Pooling(
    shapes,
    forward,
    "a network that learns which tiles to attend to",
    "gated-attention MIL (Ilse et al., ICML 2018)",
)
