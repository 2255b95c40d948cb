"""The phases of training that a method stands for."""

import math
from typing import Literal

from asc_kedro.augment.settings import OperationSettings
from asc_kedro.encoders.records import ARCHITECTURE, WEIGHTS, Architecture
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.machine import Machine
from asc_kedro.runtime.records import Record
from asc_kedro.runtime.store import Entry

PASSES, MIN_STEPS, MAX_STEPS = 5, 250, 5000
CPU_BATCH, MAX_BATCH = 32, 256
SMALL_VIT_BYTES, SMALL_VIT_TILE_BYTES = 87e6, 130e6
"""A ViT-S/16's weights, and a generous estimate of its activations for one tile's crops at 224 px."""


class Plan(Record):
    """One phase: all that decides its result, beyond the starting weights and the tiles."""

    objective: Literal["dino", "distil", "mae"]
    steps: int
    batch_size: int
    learning_rate: float
    seed: int
    augment: OperationSettings | None = None
    asc_from: float = 0


def plan_training(
    settings: BackboneSettings,
    augment: OperationSettings,
    tiles: int,
    start: Entry,
    machine: Machine,
) -> list[Plan]:
    method = settings.method
    if method.endswith("_asc") and not augment.operations:
        raise UserError(f"backbone.method={method} needs augment.operations. Use dino or frozen.")
    if method == "dino_asc" and (settings.asc_from, settings.distil_share) == (1, 0):
        raise UserError(
            "With backbone.asc_from=1 and distil_share=0, dino_asc is plain dino. Use that."
        )
    batch = settings.batch_size or _batch_size(start, machine)
    steps = settings.steps or min(MAX_STEPS, max(MIN_STEPS, math.ceil(PASSES * tiles / batch)))
    rate = settings.learning_rate * math.sqrt(batch / CPU_BATCH)
    dino = Plan(
        objective="dino", steps=steps, batch_size=batch, learning_rate=rate, seed=settings.seed
    )
    distil = dino.model_copy(update={"objective": "distil", "augment": augment})
    if method != "dino_asc":
        mae = dino.model_copy(update={"objective": "mae"})
        return [{"dino": dino, "distil_asc": distil, "mae": mae}[method]]
    if settings.asc_from < 1:
        dino = dino.model_copy(update={"augment": augment, "asc_from": settings.asc_from})
    ending = distil.model_copy(update={"steps": math.ceil(settings.distil_share * steps)})
    return [dino, ending] if ending.steps else [dino]


def _batch_size(start: Entry, machine: Machine) -> int:
    """Go by the GPU's whole memory, not by what is free, so that a recipe does not drift."""
    if not machine.gpu_memory:
        return CPU_BATCH
    weights = (start.folder / WEIGHTS).stat().st_size
    size = Architecture.read(start.folder / ARCHITECTURE).input_size
    tile = SMALL_VIT_TILE_BYTES * (size / 224) ** 2 * (weights / SMALL_VIT_BYTES) ** (2 / 3)
    room = 0.7 * machine.gpu_memory - 6 * weights
    return min(MAX_BATCH, 1 << int(math.log2(max(4, room / tile))))
