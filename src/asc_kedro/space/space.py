"""What a fold has learned of its training bags, before any method."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asc_kedro.runtime.arrays import read_arrays, write_arrays
from asc_kedro.space import projection, views
from asc_kedro.space.projection import Projection
from asc_kedro.space.views import ViewMap

MINED = "mined.safetensors"


@dataclass(frozen=True)
class Space:
    """Small bags with all their views need none of its parts.

    `mined` holds, for the i-th set of slides that the fold fits on, `i.scorers`, and for the j-th of
    those slides `i.j.rows` and `i.j.weights`.
    """

    projection: Projection | None = None
    view_map: ViewMap | None = None
    mined: dict[str, Any] | None = None

    def save(self, folder: Path) -> None:
        if self.projection:
            (folder / projection.FOLDER).mkdir()
            self.projection.save(folder / projection.FOLDER)
        if self.view_map:
            self.view_map.save(folder)
        if self.mined:
            write_arrays(folder / MINED, self.mined)

    @classmethod
    def load(cls, folder: Path, device: str) -> "Space":
        projected = folder / projection.FOLDER
        return cls(
            Projection.load(projected, device) if projected.exists() else None,
            ViewMap.load(folder, device) if (folder / views.FILE).exists() else None,
            read_arrays(folder / MINED) if (folder / MINED).exists() else None,
        )
