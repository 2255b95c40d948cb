"""Which encoder embeds the tiles."""

from typing import Literal

from pydantic import Field

from asc_kedro.runtime.records import Settings

Method = Literal["frozen"]


class BackboneSettings(Settings):
    """The tile encoder."""

    model: str = "vit_small_patch16_224.dino"
    """A timm name, or `hf-hub:` and a repository."""
    method: Method = "frozen"
    input_size: int | None = Field(None, ge=16, le=2048)
    """The side to which tiles are resized, in pixels. By default, the model's own."""
    pretrained: bool = True
    """If false, the model starts from random weights."""
