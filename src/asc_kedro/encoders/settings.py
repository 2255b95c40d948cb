"""Which encoder embeds the tiles, and how it is trained."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from asc_kedro.encoders.pathology import CARD_SUFFIX, find_card
from asc_kedro.encoders.records import Crops, Interpolation, Pooling
from asc_kedro.encoders.sources import HUB, LOCAL
from asc_kedro.runtime.records import Settings

Method = Literal["frozen", "dino", "dino_asc", "distil_asc", "mae"]
FEEDING = {"input_size", "crops", "interpolation", "pooling", "layer"}
"""The settings that override how an encoder is fed and read."""


class BackboneSettings(Settings):
    """The tile encoder."""

    model: str = Field(default="kaiko-s16", min_length=1)
    """A [short name](encoders.md), a timm name, a `hf-hub:` or `local-dir:` model, a card, or a saved encoder."""
    others: tuple[Annotated[str, Field(min_length=1)], ...] = ()
    """[More encoders](several-encoders.md), to compare and blend with `model`. A list in `model` sets this."""
    method: Method = "frozen"
    """How the encoder is trained on each fold's tiles, which wants a GPU. `frozen` uses it as it is."""
    input_size: int | None = Field(default=None, ge=16, le=2048)
    """The side to which tiles are resized, in pixels. By default, the model's own."""
    crops: Crops | None = None
    """The `whole` tile, its `centre`, or the mean of `five` crops. By default, as the model asks at its own size."""
    interpolation: Interpolation | None = None
    """How tiles are resized. By default, as the model asks."""
    pooling: Pooling | None = None
    """The `model`'s own, its class token, the mean of its patches, or both. By default, as its card says."""
    layer: int | None = Field(default=None, ge=1)
    """The block of a transformer, or the stage of a convolutional network, to read, from 1. By default, the last."""
    normalisation: Literal["own", "imagenet"] = "own"
    """Whose colour statistics normalise the tiles."""
    pretrained: bool = True
    """If false, the model starts from random weights."""
    steps: int | None = Field(default=None, ge=1)
    """Training steps. By default five passes over the tiles, within 250 and 5,000 steps."""
    batch_size: int | None = Field(default=None, ge=4)
    """Tiles a step. By default 32 on a CPU, and on a GPU as many as fit, up to 256."""
    learning_rate: float = Field(default=4e-5, gt=0)
    """AdamW's peak for 32 tiles a step. It grows with the square root of the batch size."""
    asc_from: float = Field(default=1, ge=0, le=1)
    """`dino_asc` adds the ASC loss to DINO's after this share of its steps: 0 is throughout, 1 is never."""
    distil_share: float = Field(default=0.6, ge=0, le=10)
    """`dino_asc` ends with a distillation of this share of DINO's steps."""
    seed: int = Field(default=0, ge=0)
    """Of the training's tiles and crops."""
    max_hours: float = Field(default=4, gt=0)
    """Without a GPU, training that would take longer is refused before it starts."""
    consistency_tiles: int = Field(default=32, ge=8)
    """How many tiles consistency is measured on."""

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, given: Any) -> Any:
        models = given.get("model") if isinstance(given, dict) else None
        if not (models and isinstance(models, list | tuple)):
            return given
        if given.get("others"):
            raise ValueError("model is a list, so leave out others")
        return given | {"model": models[0], "others": models[1:]}

    @model_validator(mode="after")
    def _once_each(self) -> Self:
        if len({self.model, *self.others}) <= len(self.others):
            raise ValueError("an encoder is listed twice")
        return self

    @property
    def saved(self) -> Path | None:
        """The folder, if `model` names a saved encoder. No timm name looks like a path."""
        is_path = any(mark in self.model for mark in "/\\") or Path(self.model).is_dir()
        named = self.model.startswith((HUB, "hf_hub:", LOCAL)) or find_card(self.model)
        is_saved = is_path and not named and not self.model.endswith(CARD_SUFFIX)
        return Path(self.model).expanduser() if is_saved else None
