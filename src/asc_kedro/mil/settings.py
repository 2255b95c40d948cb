"""How MIL classifiers are trained."""

from typing import Literal

from pydantic import Field

from asc_kedro.runtime.records import Settings


class Training(Settings):
    """What a single training depends on."""

    model: Literal["dsmil"] = "dsmil"
    """The pooling."""
    epochs: int = Field(50, ge=1)
    learning_rate: float = Field(2e-4, gt=0)
    """Adam's, at the start of a cosine decay."""
    weight_decay: float = Field(1e-3, ge=0)


class MilSettings(Training):
    """MIL classifiers."""

    seeds: int = Field(5, ge=1, le=1000)
    """How many independently trained models are reported for each method."""

    @property
    def training(self) -> Training:
        return Training(**self.model_dump(include=set(Training.model_fields)))
