"""The time and disk that the rest of a study will need, from a short trial on this machine."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.cohort.records import Folds
from asc_kedro.encoders.embedding import Embedder
from asc_kedro.encoders.records import WEIGHTS, Encoder
from asc_kedro.encoders.sampling import split_tiles
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import fetch_encoder, needs_encoder
from asc_kedro.encoders.training.plan import plan_training
from asc_kedro.mil.settings import MilSettings
from asc_kedro.mil.trainer import Examples, train
from asc_kedro.runtime.progress import duration, quiet_bars
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.search.settings import SearchSettings
from asc_kedro.slides.records import Tiles

TEXT = "forecast.txt"
PASSES = {"dino": 16, "distil": 12, "mae": 3}
"""A training tile costs about so many embeddings."""
PROPOSAL_SECONDS = 0.4


@dataclass(frozen=True)
class Study:
    folds: Folds
    tiles: Tiles
    backbone: BackboneSettings
    augment: AugmentSettings
    mil: MilSettings
    search: SearchSettings


def forecast(study: Study, runtime: Runtime) -> str:
    """Say what the study would take if none of its work were stored."""
    slides = sorted({slide for fold in study.folds.folds for slide in fold.slides})
    inputs = {
        "folds": [(fold.train, fold.pairs) for fold in study.folds.folds],
        "tiles": [(study.tiles.content(slide), study.tiles.count(slide)) for slide in slides],
        "settings": [study.backbone, study.augment, study.mil, study.search],
        "machine": runtime.place,
    }
    embeds = needs_encoder(study.tiles, study.augment)
    # Only the driver can be counted on to reach a model hub.
    start = fetch_encoder(study.backbone, runtime) if embeds else None
    job = Job("forecasts", 1, inputs, partial(_write, study, start, runtime))
    return (runtime.fetch(job, "Timing the rest").folder / TEXT).read_text()


def _write(study: Study, start: Entry | None, runtime: Runtime, folder: Path) -> None:
    seconds: dict[str, float] = {}
    disk = 0.0
    with quiet_bars():
        if start:
            width, disk = _embedding(study, start, runtime, seconds)
        else:
            width = next(iter(study.tiles.imported.values())).facts.width
        _training(study, width, runtime, seconds, searched=bool(start and study.augment.operations))
    parts = ", ".join(f"{name} {duration(own)}" for name, own in seconds.items())
    where = "this machine" if runtime.executor == "local" else "one worker"
    (folder / TEXT).write_text(
        f"From nothing, the rest takes roughly {duration(sum(seconds.values()))} on {where} "
        f"({parts}) and {max(0.1, disk / 2**30):.1f} GiB of disk.{_advice(start, runtime)}"
    )


def _advice(start: Entry | None, runtime: Runtime) -> str:
    """Embedding fills a CPU's cores from one process, but MIL and further GPUs need workers."""
    workers = runtime.model_copy(update={"executor": "processes"}).parallel
    if runtime.executor != "local" or workers == 1 or (start and not runtime.hardware.is_gpu):
        return ""
    return f" To share it among {workers} workers, set runtime.executor=processes."


def _embedding(
    study: Study, start: Entry, runtime: Runtime, seconds: dict[str, float]
) -> tuple[int, float]:
    tiles, folds = study.tiles, study.folds.folds
    embedder = Embedder(Encoder(model="", method="", entry=start, augment=study.augment), runtime)
    size = next(iter(tiles.slides.values())).tiling.grid.size
    pixels = np.zeros((128 if runtime.hardware.is_gpu else 8, size, size, 3), np.uint8)
    width = embedder.embed(pixels, [(None, 0)]).shape[2]
    pace = _timed(lambda: embedder.embed(pixels, [(None, 0)]).cpu()) / len(pixels)
    frozen = study.backbone.chosen_method == "frozen" or tiles.imported
    embeddings = 0
    for own in [folds] if frozen else [[fold] for fold in folds]:
        trained, every = (
            {slide for fold in own for slide in getattr(fold, side)} for side in ("train", "slides")
        )
        embeddings += len(study.augment.operations) * sum(map(tiles.count, trained))
        embeddings += sum(map(tiles.count, every - set(tiles.imported)))
    if not frozen:
        sets = [split_tiles(fold, tiles)[0] for fold in folds]
        plans = [
            p
            for own in sets
            for p in plan_training(study.backbone, study.augment, len(own), start, runtime.machine)
        ]
        seconds["backbone"] = pace * sum(
            p.steps * p.batch_size * PASSES[p.objective] for p in plans
        )
    seconds["embedding"] = pace * embeddings
    weights = (start.folder / WEIGHTS).stat().st_size
    return width, 2.0 * width * embeddings + (0 if frozen else weights * (len(folds) + 4))


def _training(
    study: Study, width: int, runtime: Runtime, seconds: dict[str, float], searched: bool
) -> None:
    import torch

    folds, device = study.folds.folds, runtime.hardware
    size = int(np.mean([study.tiles.count(slide) for slide in folds[0].train]))
    bag = torch.randn(size, width, device=device.name).half()
    steps = 4 if size > 2000 and not device.is_gpu else 64
    examples = Examples(
        lambda slide, view: bag, [size] * steps, width, np.resize([0.0, 1], (steps, 1))
    )
    training = study.mil.training.model_copy(update={"epochs": 1, "start": "zero"})

    def step_seconds(members: int) -> float:
        return _timed(lambda: train(examples, np.zeros((members, 0)), 0, training, device)) / steps

    fitted = sum(
        len(own) for fold in folds for own in {fold.train, *(pair.fit for pair in fold.pairs)}
    )
    seconds["MIL"] = (
        step_seconds(1)
        * study.mil.epochs
        * fitted
        * study.mil.seeds
        * (len({study.mil.model, *study.mil.others}) + 2 * searched)
    )
    if searched:
        search = study.search
        visits = study.mil.epochs * sum(len(p.fit) for fold in folds for p in fold.pairs)
        trial = step_seconds(search.batch) * visits / search.batch + PROPOSAL_SECONDS * len(folds)
        seconds["search"] = search.trials * trial


def _timed(work: Callable[[], object]) -> float:
    work()
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
