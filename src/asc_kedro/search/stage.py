"""Searching every fold, and retraining the winners on fresh seeds."""

import gc
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from asc_kedro.bags.records import Bags, BagSize
from asc_kedro.cohort.records import Fold, Folds
from asc_kedro.mil.learner import MilLearner, training_cost, training_recipe
from asc_kedro.mil.settings import MilSettings, Training
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Job
from asc_kedro.runtime.workers.load import Load
from asc_kedro.scoring.checks import check_parts
from asc_kedro.scoring.fitting import Seeded, fit_all
from asc_kedro.scoring.learner import fold_identity
from asc_kedro.scoring.records import Fit, Fits
from asc_kedro.search.loop import search, validation_loss
from asc_kedro.search.records import TRIALS, Search, Searches, Selection
from asc_kedro.search.settings import SearchSettings
from asc_kedro.space.fold_bags import FoldBags
from asc_kedro.space.stage import reduce_folds

PROPOSAL_STEPS = 1000
"""Proposing a trial takes about as long as so many training steps."""


def search_folds(
    folds: Folds, bags: Bags, mil: MilSettings, settings: SearchSettings, runtime: Runtime
) -> Searches:
    if not bags.operations:
        return Searches(folds={})
    reduced = reduce_folds(folds.folds, bags, mil, runtime)

    def jobs() -> Iterator[Job]:
        for fold in folds.folds:
            data = FoldBags(fold, bags, runtime, mil.standardise, reduced[fold.name])
            inputs = {
                **training_recipe(mil.training, data),
                "fold": fold_identity(data),
                "views": data.views_identity,
                "search": settings,
            }
            compute = partial(_search_fold, data, mil.training, settings)
            yield Job("search", 2, inputs, compute, resumable=True)

    costs = [search_cost(fold, bags.size(fold), mil, settings) for fold in folds.folds]
    entries = runtime.under(Load.together(costs)).fetch_all(jobs(), "Searching folds")
    found = zip(folds.folds, entries, strict=True)
    return Searches(folds={fold.name: Search.read(entry.folder / TRIALS) for fold, entry in found})


def search_cost(fold: Fold, size: BagSize, mil: MilSettings, settings: SearchSettings) -> Load:
    batches = math.ceil(settings.trials / settings.batch)
    fitted = [pair.fit for pair in fold.pairs] * batches
    members = min(settings.batch, settings.trials)
    return training_cost(fold, fitted, batches * len(fold.check), members, size, mil)


def retraining_cost(fold: Fold, size: BagSize, mil: MilSettings) -> Load:
    fitted = [fold.train, *(part.fit for part in check_parts(fold))]
    return training_cost(fold, fitted, len(fold.check + fold.unseen), mil.seeds, size, mil)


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

    def learners(fold: Fold) -> list[Seeded]:
        found = searches.folds[fold.name]
        unseen = tuple(found.winner_without(part).bounds for part in range(len(check_parts(fold))))
        winner = MilLearner(
            method, mil, found.winner.bounds, settings.reach, settings.drift, check_bounds=unseen
        )
        return [(winner, mil.seeds), (MilLearner(mil.model, mil), mil.seeds)]

    work = [(fold, learners(fold)) for fold in searched]
    fits = fit_all(work, bags, mil, runtime, "Retraining the winner", mil.standardise)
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
    return float(fold.task.losses(np.stack(checks, 1), fold.targets_of(fold.check)).mean())
