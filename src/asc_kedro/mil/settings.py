"""How MIL classifiers are trained."""

import math
from typing import Literal

from pydantic import Field

from asc_kedro.runtime.records import Settings
from asc_kedro.space.settings import Reduction

PoolingName = Literal["dsmil", "abmil", "mean", "max"]


STEPS, FEWEST_EPOCHS, MOST_EPOCHS = 1000, 10, 20


class Training(Settings):
    """What a single training depends on."""

    model: PoolingName = "dsmil"
    """The pooling."""
    epochs: int | None = Field(default=None, ge=1)
    """Passes over the training slides, one bag a step. By default enough for 1,000 steps, within 10 and 20."""
    learning_rate: float = Field(default=1e-3, gt=0)
    """Adam's, at the start of a cosine decay."""
    weight_decay: float = Field(default=1e-3, ge=0)
    """Adam's L2 penalty."""
    start: Literal["contrast", "zero", "orthogonal"] = "contrast"
    """How classifiers start. `contrast` points the tile classifier from one class's mean to the other's."""
    standardise: bool = True
    """Scale features by the training slides' statistics. The published recipe does not."""

    def epochs_on(self, slides: int) -> int:
        return self.epochs or min(MOST_EPOCHS, max(FEWEST_EPOCHS, math.ceil(STEPS / slides)))

    def steps(self, slides: int) -> int:
        return slides * self.epochs_on(slides)


class MilSettings(Reduction, Training):
    """MIL classifiers."""

    others: tuple[PoolingName, ...] = ("abmil",)
    """Further poolings, which are trained without the search and join the final blend."""
    seeds: int = Field(default=3, ge=1, le=1000)
    """How many independently trained models are reported for each method."""

    @property
    def training(self) -> Training:
        return Training(**self.model_dump(include=set(Training.model_fields)))
