"""DSMIL (Li, Li and Eliceiri, CVPR 2021)."""

import torch
from torch import Tensor

from asc_kedro.methods.predictor import Logits
from asc_kedro.mil.layers import (
    Backward,
    Layers,
    Pooling,
    Shape,
    back_through_relu,
    back_through_softmax,
    back_through_tanh,
    pick,
    product,
)

QUERY = 128
SCALE = QUERY**-0.5


def shapes(width: int, outputs: int) -> dict[str, Shape]:
    return {
        "tile": Shape(width, outputs),
        "query1": Shape(width, QUERY, hidden=True),
        "query2": Shape(QUERY, QUERY, hidden=True),
        "bag": Shape(outputs * width, outputs),
    }


def forward(layers: Layers, bag: Tensor, padding: Tensor) -> tuple[Logits, Backward]:
    """Score by two heads: the bag pooled by attention, and each output's top, critical, tile.

    With queries q = tanh(W2 relu(W1 h)), attention is softmax(<q, q_critical> / sqrt(128)).
    Shapes: bag (members, tiles, width); attention (members, tiles, outputs); the slide's logits
    (members, 2, outputs).
    """
    tiles = layers["tile"](bag)
    top, critical = (tiles + padding.clamp(max=0)).max(1)
    hidden = layers["query1"](bag).relu_()
    queries = layers["query2"](hidden).tanh_()
    keys = pick(queries, critical) * SCALE
    attention = product(queries, keys.mT).add_(padding).softmax(1)
    pooled = torch.bmm(attention.mT, bag)
    joined = pooled.view(len(bag), 1, -1)
    slide = torch.cat([layers["bag"](joined), top[:, None]], 1)

    def backward(d_slide: Tensor) -> None:
        d_whole, d_top = d_slide[:, :1], d_slide[:, 1]
        layers["tile"].learn(pick(bag, critical), torch.diag_embed(d_top))
        layers["bag"].learn(joined, d_whole)
        d_pooled = layers["bag"].back(d_whole).view_as(pooled)
        d_similarity = back_through_softmax(attention, product(bag, d_pooled.mT))
        d_keys = torch.bmm(d_similarity.mT, queries)
        # One product carries both paths to the queries: as each tile's own, and as a key.
        is_key = torch.zeros_like(attention).scatter_(1, critical[:, None], SCALE)
        d_queries = torch.bmm(torch.cat([d_similarity, is_key], 2), torch.cat([keys, d_keys], 1))
        d_queries = back_through_tanh(queries, d_queries)
        layers["query2"].learn(hidden, d_queries)
        layers["query1"].learn(bag, back_through_relu(hidden, layers["query2"].back(d_queries)))

    return Logits(slide, tiles, attention), backward


DSMIL = Pooling(
    shapes,
    forward,
    "a network that finds the most suspicious tile, and pools those like it",
    "DSMIL (Li et al., CVPR 2021)",
)
