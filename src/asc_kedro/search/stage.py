"""Searching every fold, and retraining the winners on fresh seeds."""

import gc
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from asc_kedro.bags.records import Bags, BagSize
from asc_kedro.cohort.records import Fold, Folds
from asc_kedro.methods.checks import check_parts
from asc_kedro.methods.method import Method
from asc_kedro.mil.method import Mil
from asc_kedro.mil.settings import SEARCHED, MilSettings
from asc_kedro.mil.stage import main_network
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Job
from asc_kedro.runtime.workers.load import Load
from asc_kedro.scoring.fitting import fit_all, fit_recipe
from asc_kedro.scoring.records import Fit, Fits
from asc_kedro.search.loop import search, validation_loss
from asc_kedro.search.records import TRIALS, Search, Searches, Selection
from asc_kedro.search.settings import SearchSettings
from asc_kedro.space.stage import StoredFold, learn_spaces

REVISION = 3
PROPOSAL_STEPS = 1000
"""Proposing a trial takes about as long as so many training steps."""


def search_folds(
    folds: Folds, bags: Bags, mil: MilSettings, settings: SearchSettings, runtime: Runtime
) -> Searches:
    if not bags.operations:
        return Searches(folds={})
    spaces, network = (
        learn_spaces(folds.folds, bags, mil, runtime, mil.standardise),
        main_network(mil),
    )

    def jobs() -> Iterator[Job]:
        for stored in map(replace, spaces):
            inputs = fit_recipe(stored, network) | {
                "views": stored.views_identity(),
                "search": settings,
            }
            compute = partial(_search_fold, stored, network, settings)
            yield Job("search", REVISION, inputs, compute, resumable=True)

    costs = [search_cost(fold, bags.size(fold), mil, settings) for fold in folds.folds]
    entries = runtime.under(Load.together(costs)).fetch_all(jobs(), "Searching folds")
    found = zip(folds.folds, entries, strict=True)
    return Searches(folds={fold.name: Search.read(entry.folder / TRIALS) for fold, entry in found})


def search_cost(fold: Fold, size: BagSize, mil: MilSettings, settings: SearchSettings) -> Load:
    batches = math.ceil(settings.trials / settings.batch)
    fitted = [pair.fit for pair in fold.pairs] * batches
    members = min(settings.batch, settings.trials)
    return main_network(mil).training_cost(fold, fitted, batches * len(fold.check), members, size)


def retraining_cost(fold: Fold, size: BagSize, mil: MilSettings) -> Load:
    fitted = [fold.train, *(part.fit for part in check_parts(fold))]
    return main_network(mil).training_cost(
        fold, fitted, len(fold.check + fold.unseen), mil.seeds, size
    )


def retrain(
    searches: Searches,
    folds: Folds,
    bags: Bags,
    mil: MilSettings,
    settings: SearchSettings,
    runtime: Runtime,
) -> tuple[Fits, dict[str, Selection]]:
    """Fit each fold's winner on fresh seeds, and compare it with all-zero bounds on those seeds."""
    searched = [fold for fold in folds.folds if fold.name in searches.folds]
    plain = main_network(mil)
    name = plain.name + SEARCHED

    def methods(fold: Fold) -> list[Method]:
        found = searches.folds[fold.name]
        unseen = tuple(found.winner_without(part).bounds for part in range(len(check_parts(fold))))
        bounds = found.winner.bounds
        return [plain.within(name, bounds, settings.reach, settings.drift, None, unseen), plain]

    work = [(fold, methods(fold)) for fold in searched]
    fits = fit_all(work, bags, mil, runtime, "Retraining the winner", mil.standardise).fits
    selections = {
        fold.name: Selection(winner=_loss(fits, name, fold), plain=_loss(fits, plain.name, fold))
        for fold in searched
    }
    return Fits(fits=tuple(fit for fit in fits if fit.method == name)), selections


def _search_fold(stored: StoredFold, network: Mil, settings: SearchSettings, folder: Path) -> None:
    objective = partial(validation_loss, stored.data, network, settings)
    search(objective, stored.operations, settings, folder / TRIALS)
    # Ax leaves cycles that reach our frames, and through them would keep all the bags alive.
    gc.collect()


def _loss(fits: tuple[Fit, ...], method: str, fold: Fold) -> float:
    checks = [fit.logits()[0] for fit in fits if (fit.method, fit.fold) == (method, fold.name)]
    return float(fold.task.losses(np.stack(checks, 1), fold.targets_of(fold.check)).mean())
