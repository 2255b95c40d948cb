"""Fitting the MIL methods that need no search, on every fold."""

from collections.abc import Sequence

from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.mil.learner import MilLearner
from asc_kedro.mil.mean_pool import MeanPoolLearner
from asc_kedro.mil.settings import MilSettings
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.fitting import Seeded, fit_all
from asc_kedro.scoring.records import Fits


def fit_mil(folds: Folds, bags: Bags, settings: MilSettings, runtime: Runtime) -> Fits:
    """Fit `mean_pool`, the pooling with all bounds at 0 and at 1, and the other poolings."""
    work = [(fold, mil_learners(settings, bags.operations)) for fold in folds.folds]
    description = "Training classifiers"
    return Fits(fits=fit_all(work, bags, settings, runtime, description, settings.standardise))


def mil_learners(settings: MilSettings, operations: Sequence[str]) -> list[Seeded]:
    learners = [MilLearner(settings.model, settings)]
    if operations:
        full = dict.fromkeys(operations, 1.0)
        learners.append(MilLearner(f"{settings.model}+interpolate", settings, full))
    learners += [
        MilLearner(name, settings.model_copy(update={"model": name}))
        for name in dict.fromkeys(settings.others)
        if name != settings.model
    ]
    return [(MeanPoolLearner(), 1), *((learner, settings.seeds) for learner in learners)]
