"""What a fold has learned of its training bags, before any method."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor

from asc_kedro.runtime.arrays import read_arrays, write_arrays
from asc_kedro.runtime.records import Record
from asc_kedro.runtime.tensors import read_tensors, write_tensors
from asc_kedro.space import projection, stain, views
from asc_kedro.space.projection import Projection
from asc_kedro.space.stain import Stain
from asc_kedro.space.views import ViewMap

MINED, SCALE, LESIONS = "mined.safetensors", "scale.safetensors", "lesions.json"


class Lesions(Record):
    context: float
    is_focal: bool


@dataclass(frozen=True)
class Space:
    """Each part is there only if the bags allow it and need it. `projection` includes `stain`.

    `mined` holds, for the i-th set of slides that the fold fits on, `i.scorers`, and for the j-th of
    those slides `i.j.rows` and `i.j.weights`. `context` is its neighbours' share of a tile's score.
    Unless lesions are focal, networks see projected tiles divided by `scale`, which undoes their whitening.
    """

    projection: Projection | None = None
    stain: Stain | None = None
    view_map: ViewMap | None = None
    mined: dict[str, Any] | None = None
    scale: Tensor | None = None
    context: float = 0
    is_focal: bool = False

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
        if self.scale is not None:
            write_tensors(folder / SCALE, {"scale": self.scale})
        Lesions(context=self.context, is_focal=self.is_focal).write(folder / LESIONS)

    @classmethod
    def load(cls, folder: Path, device: str) -> "Space":
        projected = folder / projection.FOLDER
        return cls(
            Projection.load(projected, device) if projected.exists() else None,
            Stain.load(folder, device) if (folder / stain.FILE).exists() else None,
            ViewMap.load(folder, device) if (folder / views.FILE).exists() else None,
            read_arrays(folder / MINED) if (folder / MINED).exists() else None,
            read_tensors(folder / SCALE, device)["scale"] if (folder / SCALE).exists() else None,
            **dict(Lesions.read(folder / LESIONS)),
        )
