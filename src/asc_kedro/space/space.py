"""What a fold has learned of its training bags, before any method."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asc_kedro.runtime.arrays import read_arrays, write_arrays
from asc_kedro.space import projection, stain, views
from asc_kedro.space.projection import Projection
from asc_kedro.space.stain import Stain
from asc_kedro.space.views import ViewMap

MINED, CONTEXT = "mined.safetensors", "context.txt"


@dataclass(frozen=True)
class Space:
    """Each part is there only if the bags allow it and need it. `projection` includes `stain`.

    `mined` holds, for the i-th set of slides that the fold fits on, `i.scorers`, and for the j-th of
    those slides `i.j.rows` and `i.j.weights`. `context` is its neighbours' share of a tile's score.
    """

    projection: Projection | None = None
    stain: Stain | None = None
    view_map: ViewMap | None = None
    mined: dict[str, Any] | None = None
    context: float = 0

    def save(self, folder: Path) -> None:
        if self.projection:
            (folder / projection.FOLDER).mkdir()
            self.projection.save(folder / projection.FOLDER)
        if self.stain:
            self.stain.save(folder)
        if self.view_map:
            self.view_map.save(folder)
        if self.mined:
            write_arrays(folder / MINED, self.mined)
        (folder / CONTEXT).write_text(str(self.context))

    @classmethod
    def load(cls, folder: Path, device: str) -> "Space":
        projected = folder / projection.FOLDER
        return cls(
            Projection.load(projected, device) if projected.exists() else None,
            Stain.load(folder, device) if (folder / stain.FILE).exists() else None,
            ViewMap.load(folder, device) if (folder / views.FILE).exists() else None,
            read_arrays(folder / MINED) if (folder / MINED).exists() else None,
            float((folder / CONTEXT).read_text()),
        )
