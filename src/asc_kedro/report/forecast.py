"""The time and disk that the rest of a study will need, from a short trial on this machine."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.bags.interpolation import Augmentation
from asc_kedro.bags.records import BagSize
from asc_kedro.cohort.records import Folds
from asc_kedro.encoders.embedding import Embedder
from asc_kedro.encoders.records import WEIGHTS, Encoder
from asc_kedro.encoders.sampling import split_tiles
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import fetch_encoder, needs_encoder
from asc_kedro.encoders.training.plan import plan_training
from asc_kedro.mil.examples import Examples
from asc_kedro.mil.learner import training_cost
from asc_kedro.mil.settings import MilSettings
from asc_kedro.mil.trainer import train
from asc_kedro.runtime.progress import duration, quiet_bars
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.runtime.workers.load import Load
from asc_kedro.runtime.workers.processes import visible_gpus
from asc_kedro.search.settings import SearchSettings
from asc_kedro.search.stage import search_cost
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
    job = Job("forecasts", 2, inputs, partial(_write, study, start, runtime))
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
    where = "this machine" if runtime.is_local else "one worker"
    (folder / TEXT).write_text(
        f"From nothing, the rest takes roughly {duration(sum(seconds.values()))} on {where} "
        f"({parts}) and {max(0.1, disk / 2**30):.1f} GiB of disk.{_advice(runtime)}"
    )


def _advice(runtime: Runtime) -> str:
    gpus = len(visible_gpus()) if runtime.is_local and runtime.hardware.is_gpu else 0
    return f" To share it among {gpus} GPUs, set runtime.executor=processes." if gpus > 1 else ""


def _embedding(
    study: Study, start: Entry, runtime: Runtime, seconds: dict[str, float]
) -> tuple[int, float]:
    tiles, folds = study.tiles, study.folds.folds
    embedder = Embedder(Encoder(model="", method="", entry=start, augment=study.augment), runtime)
    size = next(iter(tiles.slides.values())).tiling.grid.size
    pixels = np.zeros((128 if runtime.hardware.is_gpu else 8, size, size, 3), np.uint8)
    width = embedder.embed(pixels, [(None, 0)]).shape[2]
    pace = _timed(lambda: embedder.embed(pixels, [(None, 0)]).cpu()) / len(pixels)
    frozen = study.backbone.method == "frozen" or tiles.imported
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
    folds, mil, search = study.folds.folds, study.mil, study.search
    size = int(np.mean([study.tiles.count(slide) for slide in folds[0].train]))
    bag = torch.randn(1, size, width, device=runtime.hardware.name).half()
    count = 4 if size > 2000 and not runtime.hardware.is_gpu else 64
    examples = Examples.of([bag, bag], np.array([[0.0], [1.0]]))
    training = mil.training.model_copy(update={"epochs": count // 2, "start": "zero"})

    def stage_seconds(costs: list[Load], members: int, fixed: float = 0) -> float:
        load = Load.together(costs)
        workers = runtime.under(load).parallel if runtime.is_local else 1
        plain, threads = Augmentation(np.zeros((members, 0))), torch.get_num_threads()
        torch.set_num_threads(max(1, threads // workers))
        try:
            pace = _timed(lambda: train(examples, plain, 0, training, runtime.hardware))
        finally:
            torch.set_num_threads(threads)
        return (pace * load.steps / count / members + fixed) / workers

    fits = mil.seeds * (len({mil.model, *mil.others}) + 2 * searched)
    bags = BagSize(size, width, searched * len(study.augment.operations))
    costs = [training_cost(fold, fold.fitted, bags, mil) for fold in folds]
    seconds["MIL"] = stage_seconds(fits * costs, 1)
    if searched:
        costs = [search_cost(fold, bags, mil, search) for fold in folds]
        seconds["search"] = stage_seconds(
            costs, search.batch, PROPOSAL_SECONDS * search.trials * len(folds)
        )


def _timed(work: Callable[[], object]) -> float:
    work()
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
