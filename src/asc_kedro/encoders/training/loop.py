"""The training loop: feeding tiles, checkpoints, and the guard against collapse."""

import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from asc_kedro.augment.operations import staged, to_images
from asc_kedro.encoders.network import TileEncoder
from asc_kedro.encoders.records import HISTORY, History, Phase
from asc_kedro.encoders.sampling import TileSet
from asc_kedro.encoders.training.plan import Plan
from asc_kedro.encoders.training.trainer import Trainer
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.prefetch import prefetch
from asc_kedro.runtime.progress import progress
from asc_kedro.runtime.runner import Runtime
from asc_kedro.slides.reader import TileReader

CHECKPOINT = "checkpoint.safetensors"
CHECKPOINT_SECONDS = 60
POOL_BYTES = 2**29
PROBE_TILES = 64
COLLAPSED_SPREAD, COLLAPSED_RANK = 0.01, 0.2
"""An encoder has collapsed once it has less than these shares of what it began with."""


def train(start: Path, tiles: TileSet, plan: Plan, runtime: Runtime, folder: Path) -> None:
    """Train the encoder saved in `start`, and save it in `folder`. A checkpoint there is resumed."""
    device, checkpoint = runtime.hardware, folder / CHECKPOINT
    trainer = Trainer(start, plan, device)
    probe = to_images(tiles.sample(PROBE_TILES, np.random.default_rng(0)), device.name)
    healthy = diversity(trainer.objective.encoder, probe)
    if checkpoint.exists():
        trainer.restore(checkpoint)
    saved = time.monotonic()
    with progress(f"Training ({plan.objective})", plan.steps, trainer.done) as advance:
        for pixels in batches(tiles, plan, trainer.done, device.name):
            trainer.step(pixels)
            if trainer.done == plan.steps or time.monotonic() - saved > CHECKPOINT_SECONDS:
                _check(
                    diversity(trainer.objective.encoder, probe), healthy, trainer.done, checkpoint
                )
                trainer.save(checkpoint)
                saved = time.monotonic()
            advance(1)
    trainer.objective.encoder.save(folder)
    before = History.read(start / HISTORY)
    curves = {name: curve.tolist() for name, curve in sorted(trainer.curves.items())}
    History(
        model=before.model,
        card=before.card,
        phases=(
            *before.phases,
            Phase(objective=plan.objective, batch_size=plan.batch_size, curves=curves),
        ),
        slides=tuple(sorted({*before.slides, *(slide.content for slide in tiles.slides)})),
        augment=plan.augment or before.augment,
    ).write(folder / HISTORY)
    checkpoint.unlink()


def batches(tiles: TileSet, plan: Plan, first: int, device: str) -> Iterator[Tensor]:
    """Yield the tiles of each step from `first` on.

    A pool of tiles lies on the device and serves one pass, while the next pool is read. Pools
    depend on their number alone, so a resumed training sees what an unbroken one would.
    """
    size = max(plan.batch_size, min(len(tiles), POOL_BYTES // (3 * tiles.size**2)))
    steps = size // plan.batch_size
    numbers = range(first // steps, math.ceil(plan.steps / steps))

    opened: dict[object, TileReader] = {}

    def read(number: int) -> Tensor:
        rng = np.random.default_rng([plan.seed, number])
        return staged(tiles.sample(size, rng, opened), device)

    for number, pixels in zip(numbers, prefetch(read, numbers), strict=True):
        pool = pixels.to(device, non_blocking=True)
        for step in range(max(first, number * steps), min(plan.steps, (number + 1) * steps)):
            places = torch.arange(plan.batch_size, device=device) + step % steps * plan.batch_size
            yield pool[places % len(pool)]


def seconds_per_step(start: Path, tiles: TileSet, plan: Plan, runtime: Runtime) -> float:
    """Time a phase's fullest step on a trainer that is then thrown away."""
    trainer = Trainer(start, plan.model_copy(update={"steps": 2, "asc_from": 0}), runtime.hardware)
    sample = torch.from_numpy(tiles.sample(plan.batch_size, np.random.default_rng(0)))
    for _ in range(2):
        began = time.perf_counter()
        trainer.step(sample[torch.arange(plan.batch_size) % len(sample)])
        next(iter(trainer.curves.values())).cpu()
    return time.perf_counter() - began


@torch.no_grad()
def diversity(encoder: TileEncoder, images: Tensor) -> tuple[float, float]:
    """Return the embeddings' variance over their mean square, and their effective rank.

    That rank goes by singular values, not variances: healthy training also puts most of the
    variance into a few directions.
    """
    embeddings = torch.cat([encoder.whole(part) for part in images.split(16)]).cpu().double()
    if not embeddings.isfinite().all():
        return 0, 0
    values = torch.linalg.svdvals(embeddings - embeddings.mean(0))
    rank = torch.special.entr(values / values.sum()).sum().exp()
    return float(values.square().sum() / embeddings.square().sum()), float(rank)


def _check(
    now: tuple[float, float], healthy: tuple[float, float], step: int, checkpoint: Path
) -> None:
    if not (now[0] >= COLLAPSED_SPREAD * healthy[0] and now[1] >= COLLAPSED_RANK * healthy[1]):
        checkpoint.unlink(missing_ok=True)
        raise UserError(
            f"The encoder had collapsed by step {step}: it gives all tiles nearly the same "
            f"embedding, with {now[0] / healthy[0]:.1%} of the spread and {now[1] / healthy[1]:.0%} "
            "of the rank that it began with. It was not saved. Lower backbone.learning_rate, or "
            "use backbone.method=distil_asc or frozen."
        )
