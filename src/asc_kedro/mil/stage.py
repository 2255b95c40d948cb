"""Fitting the MIL methods that need no search, on every fold."""

from itertools import product

from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.mil.learner import MilLearner
from asc_kedro.mil.mean_pool import MeanPoolLearner
from asc_kedro.mil.settings import MilSettings
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.learner import fit_all
from asc_kedro.scoring.records import Fits


def fit_mil(folds: Folds, bags: Bags, settings: MilSettings, runtime: Runtime) -> Fits:
    """Fit `mean_pool`, the pooling with all bounds at 0 and at 1, and the other poolings."""
    learners = [MilLearner(settings.model, settings.training)]
    if bags.operations:
        full = dict.fromkeys(bags.operations, 1.0)
        learners.append(MilLearner(f"{settings.model}+interpolate", settings.training, full))
    learners += [
        MilLearner(name, settings.training.model_copy(update={"model": name}))
        for name in dict.fromkeys(settings.others)
        if name != settings.model
    ]

    seeded = [(MeanPoolLearner(), 0), *product(learners, range(settings.seeds))]
    work = [(fold, seeded) for fold in folds.folds]
    return Fits(fits=fit_all(work, bags, runtime, "Training classifiers", settings.standardise))
