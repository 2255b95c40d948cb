"""How slides are cut into tiles."""

from typing import NewType

from pydantic import Field

from asc_kedro.runtime.records import Settings

Mpp = NewType("Mpp", float)
"""Microns per pixel."""
PLAUSIBLE_MPP = (0.05, 20.0)


class TileSettings(Settings):
    """Tiles and tissue."""

    size: int = Field(default=256, ge=16, le=2048)
    """A tile's side, in pixels."""
    mpp: Mpp = Field(default=Mpp(0.5), ge=PLAUSIBLE_MPP[0], le=PLAUSIBLE_MPP[1])
    """A tile's resolution, in microns per pixel. 0.5 is 20x."""
    min_tissue: float = Field(default=0.25, gt=0, le=1)
    """The share of a tile that must be tissue."""
    remove_pen: bool = True
    """Leave out blue and green ink. Turn it off if it takes a stain of those colours for ink."""
    stamp_microns: float = Field(default=256, gt=0, le=100_000)
    """A tile's side in microns, in feature files from STAMP 1, which do not record it."""
