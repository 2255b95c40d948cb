"""Tile labels from slide labels alone. `infer_positives` follows PRET (Nature Cancer 2026)."""

import torch
from torch import Tensor

from asc_kedro.fewshot.neighbours import Index
from asc_kedro.fewshot.unit_space import UnitSpace
from asc_kedro.runtime.arrays import Mask
from asc_kedro.runtime.device import Device
from asc_kedro.stats.thresholds import otsu_threshold

K = 5
BAND = 0.1


def infer_positives(
    slides: list[Tensor], negatives: Tensor, lesions: list[Tensor], flatten: int, device: Device
) -> list[Mask]:
    """Find the positive tiles of positive slides, given tiles of negative ones and any known lesions.

    In each slide, the tiles least like the negatives are seeds. Every tile is then scored against
    the other slides' seeds less the negatives and cut again; those clear of the cut are positive.
    The others do not join the negatives: where a class fills its slides, they would be wrong.
    """
    space = UnitSpace.of(*slides, negatives, flatten=flatten)
    units, normal = [space(slide) for slide in slides], Index(space(negatives), device)
    usual = [normal.nearest(tiles, K)[0].mean(1) for tiles in units]
    seeds = [
        tiles[likeness <= _cut(likeness)] for tiles, likeness in zip(units, usual, strict=True)
    ]
    seeds += map(space, lesions)
    positives = []
    for index, tiles in enumerate(units):
        # A tile would find itself among its own slide's seeds, and confirm whatever it was.
        others = torch.cat([*seeds[:index], *seeds[index + 1 :]] or seeds)
        logits = Index(others, device).nearest(tiles, K)[0].mean(1) - usual[index]
        clear = _cut(logits) + BAND * (logits.max() - logits.min())
        positives.append((logits >= clear.minimum(logits.max())).cpu().numpy())
    return positives


def above_negatives(positives: list[Tensor], negatives: list[Tensor]) -> list[Mask]:
    """Find the tiles that outscore a typical negative slide's highest, and at least each slide's own.

    This suits large bags, in which a cut through a slide's scores would not find a small lesion.
    Shapes: each slide's tile scores (tiles,).
    """
    cut = torch.stack([scores.max() for scores in negatives]).median()
    return [(scores >= cut.minimum(scores.max())).cpu().numpy() for scores in positives]


def _cut(values: Tensor) -> float:
    return otsu_threshold(values.cpu().numpy())
