"""Running INC and its baselines on every fold."""

from itertools import product

from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.fewshot.learner import RetrievalLearner
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.learner import fit_all
from asc_kedro.scoring.records import Fits

UNANNOTATED = (
    "No training slide has an annotation, so INC's galleries were built from slide labels alone."
)


def fit_inc(folds: Folds, bags: Bags, settings: IncSettings, runtime: Runtime) -> Fits:
    """Fit INC and the baselines, once for each drawn gallery."""
    learners = [RetrievalLearner(method, settings) for method in ("inc", *settings.baselines)]
    work = [(fold, product(learners, range(settings.repeats))) for fold in folds.folds]
    fits = fit_all(work, bags, runtime, "Retrieving")
    return Fits(
        fits=fits, notes=() if any(fold.annotations for fold in folds.folds) else (UNANNOTATED,)
    )


def fit_curve(folds: Folds, bags: Bags, settings: IncSettings, runtime: Runtime) -> Fits:
    """Fit INC with each number of gallery slides, on the folds that have test slides."""
    learners = [
        RetrievalLearner("inc", settings.model_copy(update={"slides": n})) for n in settings.curve
    ]
    tested = [fold for fold in folds.folds if fold.test]
    # Folds already vary the gallery, so together they need no more draws than one fold alone.
    repeats = -(-settings.repeats // max(1, len(tested)))
    work = [(fold, product(learners, range(repeats))) for fold in tested]
    return Fits(fits=fit_all(work, bags, runtime, "Varying the gallery"))
