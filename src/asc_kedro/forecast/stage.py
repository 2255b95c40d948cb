"""Adding up the stages of a study."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from statistics import fmean

from asc_kedro.bags.records import BagSize
from asc_kedro.cohort.records import Fold
from asc_kedro.encoders.bagging import as_imported
from asc_kedro.encoders.consistency import embeddings_needed
from asc_kedro.encoders.embedding import Embedder
from asc_kedro.encoders.records import WEIGHTS, Encoder
from asc_kedro.encoders.sampling import split_tiles
from asc_kedro.encoders.stage import fetch_encoder, needs_encoder
from asc_kedro.encoders.training.stage import refusal, training_seconds
from asc_kedro.fewshot.stage import curve_methods, inc_methods
from asc_kedro.forecast.records import Forecast, Study
from asc_kedro.forecast.trials import embedding_pace, fitting_pace, network_pace
from asc_kedro.methods.method import Method
from asc_kedro.mil.method import Mil
from asc_kedro.mil.poolings import POOLINGS
from asc_kedro.mil.stage import main_network, mil_methods
from asc_kedro.runtime.progress import duration, quiet_bars
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.runtime.workers.load import Load
from asc_kedro.runtime.workers.processes import visible_gpus
from asc_kedro.scoring.fitting import fitting_cost
from asc_kedro.search.stage import PROPOSAL_STEPS, retraining_cost, search_cost
from asc_kedro.space.learning import learning_cost

FILE = "forecast.json"
REPORT_STEPS, SLIDE_STEPS, TILE_STEPS = 12_000, 20, 0.005
"""The report takes about as long as so many training steps: in all, for each slide, and for each tile."""


def forecast(study: Study, runtime: Runtime) -> Forecast:
    """Say what the study would take if none of its work were stored."""
    slides = sorted({slide for fold in study.folds.folds for slide in fold.slides})
    inputs = {
        "folds": [(fold.task, fold.train, fold.pairs) for fold in study.folds.folds],
        "tiles": [(study.tiles.content(slide), study.tiles.count(slide)) for slide in slides],
        "settings": [study.backbone, study.augment, study.mil, study.search, study.inc],
        "machine": runtime.place,
    }
    # Only the driver can be counted on to reach a model hub.
    embeds = needs_encoder(study.tiles, study.augment)
    start = fetch_encoder(study.backbone, runtime) if embeds else None
    training = 0.0
    if start and not _is_frozen(study):
        tile_sets = [split_tiles(fold, study.tiles)[0] for fold in study.folds.folds]
        operations = study.augment.operation_settings
        training = training_seconds(start, tile_sets, study.backbone, operations, runtime)
        if reason := refusal(training, study.backbone, runtime):
            return Forecast(text=reason, will_run=False)
    write = partial(_write, study, start, training, runtime)
    entry = runtime.fetch(Job("forecasts", 3, inputs, write), "Timing the rest")
    return Forecast.read(entry.folder / FILE)


def _write(
    study: Study, start: Entry | None, training: float, runtime: Runtime, folder: Path
) -> None:
    seconds = {"backbone": training} if training else {}
    with quiet_bars():
        if start:
            seconds["embedding"], width, disk = _embedding(study, start, runtime)
            operations: tuple[str, ...] = study.augment.operations
        else:
            facts = next(iter(study.tiles.imported.values())).facts
            width, disk = facts.width, 0.0
            operations = as_imported(study.folds, study.tiles, study.augment).operations
        seconds |= _fitting(study, width, operations, runtime)
    projected = study.mil.directions(_size(study, width, 0)) or 0
    tiles = sum(study.tiles.count(slide) for fold in study.folds.folds for slide in fold.slides)
    disk += 2 * projected * tiles
    parts = ", ".join(f"{name} {duration(taken)}" for name, taken in seconds.items())
    where = "this machine" if runtime.is_local else "one worker"
    text = (
        f"From nothing, the rest takes roughly {duration(sum(seconds.values()))} on {where} "
        f"({parts}) and {max(0.1, disk / 2**30):.1f} GiB of disk.{_advice(runtime)}"
    )
    Forecast(text=text).write(folder / FILE)


def _advice(runtime: Runtime) -> str:
    gpus = len(visible_gpus()) if runtime.is_local and runtime.hardware.is_gpu else 0
    return f" To share it among {gpus} GPUs, set runtime.executor=processes." if gpus > 1 else ""


def _is_frozen(study: Study) -> bool:
    return study.backbone.method == "frozen" or bool(study.tiles.imported)


def _size(study: Study, width: int, operations: int) -> BagSize:
    return BagSize(fmean(map(study.tiles.count, study.folds.shipped.train)), width, operations)


def _embedding(study: Study, start: Entry, runtime: Runtime) -> tuple[float, int, float]:
    """Give the seconds, the embeddings' width, and the bytes on disk."""
    tiles, folds, augment = study.tiles, study.folds.folds, study.augment
    encoder = Encoder(model="", method="", entry=start, augment=augment.operation_settings)
    slide = next(iter(tiles.slides.values()))
    pace, width = embedding_pace(Embedder(encoder, runtime), slide, runtime.hardware)
    by_encoder = [folds] if _is_frozen(study) else [(fold,) for fold in folds]
    stored = 0
    for sharing in by_encoder:
        every = {slide for fold in sharing for slide in fold.slides} - set(tiles.imported)
        counts = map(tiles.count, {slide for fold in sharing for slide in fold.train})
        viewed = sum(
            n if augment.view_tiles == "all" else min(n, augment.view_tiles) for n in counts
        )
        stored += sum(map(tiles.count, every)) + len(augment.operations) * viewed
    measured = embeddings_needed(study.backbone.consistency_tiles, len(augment.operations))
    weights = (start.folder / WEIGHTS).stat().st_size * (4 + len(by_encoder))
    return pace * (stored + measured * len(by_encoder)), width, 2.0 * width * stored + weights


def _fitting(
    study: Study, width: int, operations: tuple[str, ...], runtime: Runtime
) -> dict[str, float]:
    folds, mil, inc = study.folds.folds, study.mil, study.inc
    size = _size(study, width, len(operations))
    pace = cache(partial(fitting_pace, runtime.hardware))

    def seconds(costs: list[Load], method: Method | None = None) -> float:
        load = Load.together(costs)
        workers = runtime.under(load).parallel if runtime.is_local else 1
        if isinstance(method, Mil) and method.kind not in POOLINGS:
            return (
                load.seconds(network_pace(method, size, runtime.hardware, pace(workers))) / workers
            )
        return load.seconds(pace(workers)) / workers

    def fitting(methods: list[Method], among: Sequence[Fold] = folds) -> float:
        return sum(seconds([fitting_cost(f, [m], size) for f in among], m) for m in methods)

    reductions, tested = {mil.reduction, inc.reduction}, [fold for fold in folds if fold.test]
    times = {
        "preparing bags": seconds([learning_cost(f, size, r) for f in folds for r in reductions]),
        "MIL": fitting(mil_methods(mil, operations)),
    }
    if operations:
        costs = [search_cost(fold, size, mil, study.search) for fold in folds]
        costs += [retraining_cost(fold, size, mil) for fold in folds]
        proposals = [Load(steps=PROPOSAL_STEPS * study.search.trials)] * len(folds)
        times["search"] = seconds(costs, main_network(mil)) + seconds(proposals)
    times["INC"] = fitting(inc_methods(inc)) + fitting(curve_methods(study.folds, inc), tested)
    unseen = [slide for fold in folds for slide in fold.unseen]
    report = REPORT_STEPS + sum(SLIDE_STEPS + TILE_STEPS * study.tiles.count(s) for s in unseen)
    return {name: taken for name, taken in times.items() if taken} | {
        "report": report * pace(1).step
    }
