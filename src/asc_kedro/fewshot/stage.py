"""Running INC and its baselines on every fold."""

import math

from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.fewshot.settings import REPEATS, IncSettings
from asc_kedro.methods.method import Method
from asc_kedro.methods.registry import method_named
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.fitting import fit_all
from asc_kedro.scoring.records import Fits

UNANNOTATED = (
    "No training slide has an annotation, so INC's galleries were built from slide labels alone."
)


def fit_inc(folds: Folds, bags: Bags, settings: IncSettings, runtime: Runtime) -> Fits:
    """Fit INC and the baselines, once for each drawn gallery."""
    work = [(fold, inc_methods(settings)) for fold in folds.folds]
    found = fit_all(work, bags, settings, runtime, "Retrieving")
    if not found.fits or any(fold.annotations for fold in folds.folds):
        return found
    return Fits(fits=found.fits, notes=(UNANNOTATED,))


def inc_methods(settings: IncSettings) -> list[Method]:
    return [method_named(kind, settings) for kind in settings.names]


def fit_curve(folds: Folds, bags: Bags, settings: IncSettings, runtime: Runtime) -> Fits:
    """Fit INC with each number of gallery slides, on the folds that have test slides."""
    work = [(fold, curve_methods(folds, settings)) for fold in folds.folds if fold.test]
    return Fits(fits=fit_all(work, bags, settings, runtime, "Varying the gallery").fits)


def curve_methods(folds: Folds, settings: IncSettings) -> list[Method]:
    # Folds already vary the gallery, so together they need no more draws than one fold alone.
    tested = max(1, sum(bool(fold.test) for fold in folds.folds))
    repeats = math.ceil((settings.repeats or REPEATS) / tested)
    return [
        method_named("inc", settings.model_copy(update={"slides": count, "repeats": repeats}))
        for count in settings.curve
    ]
