"""Running INC and its baselines on every fold."""

from collections.abc import Iterator, Sequence

from asc_kedro.bags.memory import FoldBags
from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Fold, Folds
from asc_kedro.fewshot.learner import RetrievalLearner
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.learner import Learner, fit_all
from asc_kedro.scoring.records import Fit, Fits

UNANNOTATED = (
    "No training slide has an annotation, so INC's galleries were built from slide labels alone."
)


def fit_inc(folds: Folds, bags: Bags, settings: IncSettings, runtime: Runtime) -> Fits:
    """Fit INC and the baselines, once for each drawn gallery."""
    learners = [RetrievalLearner(method, settings) for method in ("inc", *settings.baselines)]
    fits = _fit(folds.folds, bags, learners, settings.repeats, runtime, "Retrieving")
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
    return Fits(fits=_fit(tested, bags, learners, repeats, runtime, "Varying the gallery"))


def _fit(
    folds: Sequence[Fold],
    bags: Bags,
    learners: Sequence[Learner],
    repeats: int,
    runtime: Runtime,
    description: str,
) -> tuple[Fit, ...]:
    def work() -> Iterator[tuple[Learner, FoldBags, int]]:
        for fold in folds:
            data = FoldBags(fold, bags, runtime)
            yield from ((learner, data, seed) for learner in learners for seed in range(repeats))

    return fit_all(work(), runtime, description)
