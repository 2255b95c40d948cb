"""Searching every fold, and retraining the winners on fresh seeds."""

import gc
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from asc_kedro.bags.memory import FoldBags
from asc_kedro.bags.records import Bags, BagSize
from asc_kedro.cohort.records import Fold, Folds
from asc_kedro.mil.learner import MilLearner, training_cost, training_recipe
from asc_kedro.mil.settings import MilSettings, Training
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Job
from asc_kedro.runtime.workers.load import Load
from asc_kedro.scoring.learner import Learner, fit_all, fold_identity
from asc_kedro.scoring.records import Fit, Fits
from asc_kedro.search.loop import search, validation_loss
from asc_kedro.search.records import TRIALS, Search, Searches, Selection
from asc_kedro.search.settings import SearchSettings
from asc_kedro.stats.loss import balanced_loss


def search_folds(
    folds: Folds, bags: Bags, mil: MilSettings, settings: SearchSettings, runtime: Runtime
) -> Searches:
    if not bags.operations:
        return Searches(folds={})

    def jobs() -> Iterator[Job]:
        for fold in folds.folds:
            data = FoldBags(fold, bags, runtime, mil.standardise)
            inputs = {
                **training_recipe(mil.training, data),
                "fold": fold_identity(data),
                "operations": data.operations,
                "search": settings,
            }
            compute = partial(_search_fold, data, mil.training, settings)
            yield Job("search", 1, inputs, compute, resumable=True)

    costs = [search_cost(fold, bags.size(fold), mil, settings) for fold in folds.folds]
    entries = runtime.under(Load.together(costs)).fetch_all(jobs(), "Searching folds")
    found = zip(folds.folds, entries, strict=True)
    return Searches(folds={fold.name: Search.read(entry.folder / TRIALS) for fold, entry in found})


def search_cost(fold: Fold, size: BagSize, training: Training, settings: SearchSettings) -> Load:
    return training_cost(fold, [pair.fit for pair in fold.pairs] * settings.trials, size, training)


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
    method = f"{mil.model}+search"

    def learners(fold: Fold) -> Iterator[tuple[Learner, int]]:
        bounds = searches.folds[fold.name].winner.bounds
        winner = MilLearner(method, mil.training, bounds, settings.reach, settings.drift)
        return product([winner, MilLearner(mil.model, mil.training)], range(mil.seeds))

    work = [(fold, learners(fold)) for fold in searched]
    fits = fit_all(work, bags, runtime, "Retraining the winner", mil.standardise)
    selections = {
        fold.name: Selection(winner=_loss(fits, method, fold), plain=_loss(fits, mil.model, fold))
        for fold in searched
    }
    return Fits(fits=tuple(fit for fit in fits if fit.method == method)), selections


def _search_fold(
    data: FoldBags, training: Training, settings: SearchSettings, folder: Path
) -> None:
    objective = partial(validation_loss, data, training, settings)
    search(objective, data.operations, settings, folder / TRIALS)
    # Ax leaves cycles that reach our frames, and through them would keep all the bags alive.
    gc.collect()


def _loss(fits: tuple[Fit, ...], method: str, fold: Fold) -> float:
    checks = [fit.logits()[0] for fit in fits if (fit.method, fit.fold) == (method, fold.name)]
    return float(balanced_loss(np.stack(checks, 1), fold.targets_of(fold.check)).mean())
