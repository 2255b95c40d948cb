"""What a fold learns of its bags before a method learns from them."""

from typing import Annotated, Literal

from pydantic import Field

from asc_kedro.bags.records import BagSize
from asc_kedro.runtime.records import Settings

Count = Annotated[int, Field(ge=1)]

NARROW = 128
SMALL_BAG = 2**16
"""A bag of fewer values is as quick to learn from as a projected one."""


class Reduction(Settings):
    """What a fold's space depends on."""

    width: Count | Literal["auto", "all"] = "auto"
    """Principal directions that features are projected on. `auto` is 128, or `all` for bags of under 65,536 values."""
    bag_tiles: Count | Literal["all"] = 256
    """Tiles chosen from each training bag, or `all`. Scoring always sees every tile."""
    context: bool = True
    """Let tile scores draw on their neighbours', if the training slides' lesions lie together."""
    damp_stain: bool = True
    """Damp the directions in which colour and focus move embeddings, if the training slides have views."""

    @property
    def reduction(self) -> "Reduction":
        return Reduction(**self.model_dump(include=set(Reduction.model_fields)))

    def directions(self, size: BagSize) -> int | None:
        """Say how wide the projection of such bags is, if they get one."""
        if self.width == "all" or (self.width == "auto" and size.values < SMALL_BAG):
            return None
        wanted = NARROW if self.width == "auto" else self.width
        return wanted if wanted < size.width else None

    def scored(self, size: BagSize) -> BagSize:
        """Give the size of a bag as it is scored."""
        return size._replace(width=self.directions(size) or size.width)

    def trained(self, size: BagSize) -> BagSize:
        """Give the size of a bag as it is learned from."""
        tiles = size.tiles if self.bag_tiles == "all" else min(size.tiles, self.bag_tiles)
        return self.scored(size)._replace(tiles=tiles)
