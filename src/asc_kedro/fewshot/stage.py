"""Running INC and its baselines on every fold."""

import math

from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.fewshot.learner import RetrievalLearner
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.fitting import Seeded, fit_all
from asc_kedro.scoring.records import Fits

UNANNOTATED = (
    "No training slide has an annotation, so INC's galleries were built from slide labels alone."
)
NO_CLASSES = "INC is left out: its galleries need classes that a tile has or lacks."


def fit_inc(folds: Folds, bags: Bags, settings: IncSettings, runtime: Runtime) -> Fits:
    """Fit INC and the baselines, once for each drawn gallery."""
    if not folds.shipped.task.has_classes:
        return Fits(notes=(NO_CLASSES,))
    work = [(fold, inc_learners(settings)) for fold in folds.folds]
    fits = fit_all(work, bags, settings, runtime, "Retrieving")
    return Fits(
        fits=fits, notes=() if any(fold.annotations for fold in folds.folds) else (UNANNOTATED,)
    )


def inc_learners(settings: IncSettings) -> list[Seeded]:
    methods = ("inc", *settings.baselines)
    return [(RetrievalLearner(method, settings), settings.repeats) for method in methods]


def fit_curve(folds: Folds, bags: Bags, settings: IncSettings, runtime: Runtime) -> Fits:
    """Fit INC with each number of gallery slides, on the folds that have test slides."""
    learners = curve_learners(folds, settings)
    work = [(fold, learners) for fold in folds.folds if fold.test and learners]
    return Fits(fits=fit_all(work, bags, settings, runtime, "Varying the gallery"))


def curve_learners(folds: Folds, settings: IncSettings) -> list[Seeded]:
    # Folds already vary the gallery, so together they need no more draws than one fold alone.
    repeats = math.ceil(settings.repeats / max(1, sum(bool(fold.test) for fold in folds.folds)))
    return [
        (RetrievalLearner("inc", settings.model_copy(update={"slides": count})), repeats)
        for count in settings.curve
        if folds.shipped.task.has_classes
    ]
