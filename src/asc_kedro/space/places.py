"""Where a bag's tiles lie."""

from dataclasses import dataclass

from asc_kedro.runtime.arrays import Integers


@dataclass(frozen=True)
class Places:
    """`coords` holds each tile's top-left corner, (tiles, 2), in the slide's pixels."""

    coords: Integers
