"""Training each fold's encoder, after saying how long that will take."""

from functools import partial
from pathlib import Path

from asc_kedro.augment.settings import OperationSettings
from asc_kedro.encoders.sampling import TileSet
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.training.loop import seconds_per_step, train
from asc_kedro.encoders.training.plan import Plan, plan_training
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.progress import duration, say
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Entry, Job

PACE = "seconds.txt"
SKIP = "To skip it, set backbone.method=frozen; to shorten it, lower backbone.steps."


def train_encoders(
    start: Entry,
    tile_sets: list[TileSet],
    settings: BackboneSettings,
    augment: OperationSettings,
    runtime: Runtime,
) -> list[Entry]:
    """Train `start` on each set of tiles. Every phase is stored, and shared between methods."""
    if seconds := training_seconds(start, tile_sets, settings, augment, runtime):
        if reason := refusal(seconds, settings, runtime):
            raise UserError(reason)
        say(f"{_forecast(seconds, settings, runtime)} If stopped, it resumes.")
    plans = _plans(start, tile_sets, settings, augment, runtime)
    entries = [start] * len(tile_sets)
    for phase in zip(*plans, strict=True):
        jobs = map(partial(_job, runtime=runtime), entries, tile_sets, phase)
        entries = runtime.fetch_all(jobs, "Training encoders")
    return entries


def training_seconds(
    start: Entry,
    tile_sets: list[TileSet],
    settings: BackboneSettings,
    augment: OperationSettings,
    runtime: Runtime,
) -> float:
    """Time a few steps, and say how long the phases that are not stored yet will take."""
    plans = _plans(start, tile_sets, settings, augment, runtime)
    left = [
        (tiles, plan)
        for tiles, phases in zip(tile_sets, plans, strict=True)
        for plan in _unfinished(start, tiles, phases, runtime)
    ]
    kinds = {plan.objective: (tiles, plan) for tiles, plan in left}
    pace = {kind: _pace(start, *work, runtime) for kind, work in kinds.items()}
    at_once = min(runtime.parallel, len({id(tiles) for tiles, _ in left}))
    return sum(plan.steps * pace[plan.objective] / at_once for _, plan in left)


def refusal(seconds: float, settings: BackboneSettings, runtime: Runtime) -> str | None:
    """Give the reason why training for so long is refused, if it is."""
    if runtime.machine.gpu_memory or seconds <= 3600 * settings.max_hours:
        return None
    hours = int(1.5 * seconds / 3600) + 1
    return f"{_forecast(seconds, settings, runtime)}\nTo go ahead, set backbone.max_hours={hours}."


def _forecast(seconds: float, settings: BackboneSettings, runtime: Runtime) -> str:
    where = "GPU" if runtime.machine.gpu_memory else "CPU"
    return (
        f"Training the backbone ({settings.method}) will take about {duration(seconds)} on the "
        f"{where}.\n{SKIP}"
    )


def _plans(
    start: Entry,
    tile_sets: list[TileSet],
    settings: BackboneSettings,
    augment: OperationSettings,
    runtime: Runtime,
) -> list[list[Plan]]:
    return [plan_training(settings, augment, len(t), start, runtime.machine) for t in tile_sets]


def _job(start: Entry, tiles: TileSet, plan: Plan, runtime: Runtime) -> Job:
    inputs = {
        "start": start.digest,
        "tiles": tiles.identity,
        "plan": plan,
        "precision": runtime.hardware.precision,
    }
    compute = partial(train, start.folder, tiles, plan, runtime)
    return Job("encoders", 1, inputs, compute, resumable=True)


def _unfinished(start: Entry, tiles: TileSet, plans: list[Plan], runtime: Runtime) -> list[Plan]:
    if plans and (stored := runtime.artifacts.find(_job(start, tiles, plans[0], runtime))):
        return _unfinished(stored, tiles, plans[1:], runtime)
    return plans


def _pace(start: Entry, tiles: TileSet, plan: Plan, runtime: Runtime) -> float:
    def measure(folder: Path) -> None:
        (folder / PACE).write_text(str(seconds_per_step(start.folder, tiles, plan, runtime)))

    inputs = {"training": _job(start, tiles, plan, runtime).key, "place": runtime.place}
    entry = runtime.fetch(Job("forecasts", 1, inputs, measure), f"Timing {plan.objective}")
    return float((entry.folder / PACE).read_text())
