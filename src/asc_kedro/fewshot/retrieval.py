"""INC's scoring of a slide against a gallery (MICCAI 2024)."""

from typing import NamedTuple

import torch
from torch import Tensor

from asc_kedro.fewshot.neighbours import Index
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.errors import UserError


class Setting(NamedTuple):
    k: int
    similarity: float
    temperature: float


class Gallery:
    """Positive and negative tiles, (count, width), of unit length."""

    def __init__(self, positives: Tensor, negatives: Tensor, device: Device) -> None:
        for side, tiles in (("positive", positives), ("negative", negatives)):
            if not len(tiles):
                raise UserError(f"INC's gallery has no {side} tile, so nothing can be told apart.")
        self.sides = Index(positives, device), Index(negatives, device)

    def tile_logits(self, queries: Tensor, ks: list[int]) -> Tensor:
        """Take the mean of the k highest similarities to positives, less the same for negatives.

        A side with fewer than k tiles gives the mean of all. One search serves every k.
        Shapes: queries (tiles, width), of unit length; result (len(ks), tiles).
        """
        near, far = (side.nearest(queries, max(ks))[0] for side in self.sides)
        return torch.stack([near[:, :k].mean(1) - far[:, :k].mean(1) for k in ks])


class Anchored(NamedTuple):
    """A slide's tile logits, (tiles,), and its anchors' similarities to its tiles, (anchors, tiles)."""

    logits: Tensor
    similarities: Tensor
    anchors: Tensor

    @classmethod
    def of(cls, queries: Tensor, logits: Tensor, count: int) -> "Anchored":
        """The anchors are the tiles with the highest logits; of equal ones, the first."""
        (high,) = (logits >= logits.topk(min(count, len(logits))).values[-1]).nonzero().T
        anchors = high[logits[high].argsort(descending=True, stable=True)[:count]]
        return cls(logits, queries[anchors] @ queries.T, anchors)

    def score(self, similarity: float, temperature: float) -> Tensor:
        """Average the logits of each anchor's related tiles, weighted by softmax(temperature * s).

        Related tiles are those more similar to the anchor than `similarity`, and the anchor itself.
        """
        related = (self.similarities > similarity).scatter_(1, self.anchors[:, None], True)
        weights = (temperature * self.similarities).masked_fill_(~related, -torch.inf).softmax(1)
        return (weights @ self.logits).mean()
