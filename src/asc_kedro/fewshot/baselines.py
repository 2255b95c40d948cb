"""INC's baselines. They draw the same slides, hold less in their galleries, and are not tuned."""

from typing import ClassVar

import torch
from torch import Tensor

from asc_kedro.cohort.records import Fold
from asc_kedro.fewshot.galleries import Draw, Selection, draw_negative
from asc_kedro.fewshot.method import Inc
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.fewshot.unit_space import UnitSpace
from asc_kedro.space.fold_bags import FoldBags, Pool, Slides

UNTUNED = {"flatten": (0,), "k": (5,), "similarity": (2.0,), "temperature": (1.0,), "anchors": 1}
"""No similarity exceeds 2, so only the best tile counts."""


class Baseline(Inc):
    has_tile_gallery = False
    centre: ClassVar[bool] = False

    def __init__(self, kind: str, settings: IncSettings) -> None:
        super().__init__(kind, settings.model_copy(update={**UNTUNED, "centre": self.centre}))

    def share(self, fold: Fold) -> float:
        return 0

    def sentence(self, fold: Fold) -> str:
        return ""


class KnnMean(Baseline):
    """A gallery holds one vector for each slide."""

    pool: ClassVar[Pool] = "mean"
    phrase = "the nearest training slides, by their mean tile"

    def sides(self, data: FoldBags, slides: Slides, draw: Draw, drawn: Selection) -> list[Tensor]:
        places = drawn.slides, draw_negative(data, slides, draw, len(drawn.slides))
        return [torch.cat([self.features(data, slides[p]) for p in side]) for side in places]

    def summary(self, data: FoldBags, side: Tensor, space: UnitSpace) -> Tensor:
        return side


class KnnMax(KnnMean):
    pool = "max"
    phrase = "the nearest training slides, by each feature's highest value"


class Prototype(Baseline):
    """A gallery holds one vector for each side."""

    phrase = "each tile's likeness to the average positive and the average negative tile"

    def summary(self, data: FoldBags, side: Tensor, space: UnitSpace) -> Tensor:
        return space(side).mean(0, keepdim=True) + space.centre


class SimpleShot(Prototype):
    centre = True
    phrase = f"{Prototype.phrase}, after centring"
