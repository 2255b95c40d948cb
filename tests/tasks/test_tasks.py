"""Every task's loss, and whole studies of the tasks that have no classes."""

import numpy as np
import pytest
import torch

from asc_kedro.bags.records import Bags
from asc_kedro.cohort.folds import plan_folds
from asc_kedro.cohort.records import Fold
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.evaluation.estimates import estimate, main_figures
from asc_kedro.evaluation.scored import join, reported
from asc_kedro.mil.settings import MilSettings
from asc_kedro.mil.stage import fit_mil
from asc_kedro.model.settings import FinalSettings
from asc_kedro.model.stage import fit_final
from asc_kedro.tasks import TASKS, Ordinal, Regression, Survival, Task
from tests.support import BINARY, make_cohort, store_bag

RNG = np.random.default_rng(0)
LEVELS = RNG.normal(size=90)
TARGETS = {
    BINARY: [(int(level > 0.4),) for level in LEVELS],
    Survival(horizon=1): [(float(np.exp(-level)), int(RNG.random() < 0.7)) for level in LEVELS],
    Regression(): [(float(50 + 10 * level),) for level in LEVELS],
    Ordinal(classes=("a", "b", "c")): [(int(rank),) for rank in np.digitize(LEVELS, [-0.5, 0.5])],
}


@pytest.mark.parametrize("task", TARGETS, ids=lambda task: task.kind)
def test_the_gradient_is_that_of_the_loss(task):
    targets, logits = np.array(TARGETS[task], float), np.linspace(-6, 6, 90).reshape(-1, 1, 1, 1)
    slopes = (task.losses(logits + 1e-6, targets) - task.losses(logits - 1e-6, targets)) / 2e-6
    first, second = torch.from_numpy(task.loss_terms(targets)).unbind(1)
    gradient = task.gradient(torch.from_numpy(logits[:, 0, 0]), first, second)
    assert gradient.numpy() == pytest.approx(slopes, abs=1e-5)


def study(task, targets, runtime):
    """Run the methods on bags in which every tile hints at the slide's level. Return their headlines."""
    rng = np.random.default_rng(1)
    cohort = make_cohort(targets, task, split=["train", "train", "test"] * 30)
    folds = plan_folds(cohort, CohortSettings())
    assert Fold.model_validate_json(folds.shipped.model_dump_json()) == folds.shipped
    bags = {
        name: store_bag(runtime, rng.normal(size=(1, 12, 8)) + level * (np.arange(8) < 2))
        for name, level in zip(cohort.rows, LEVELS, strict=True)
    }
    bags = Bags(sets=(bags,), folds={"0": 0}, operations=())
    parts = fit_mil(folds, bags, MilSettings(epochs=2, seeds=1, others=()), runtime)
    fits = parts.fits + fit_final(folds, parts, FinalSettings(), runtime).fits
    intervals = estimate(reported(list(join(cohort, folds, fits))))[0]
    return main_figures(intervals).set_index("method")["value"], intervals


@pytest.mark.parametrize("task", list(TARGETS)[1:], ids=lambda task: task.kind)
def test_every_method_finds_a_planted_signal(task, runtime):
    headlines, intervals = study(task, TARGETS[task], runtime)
    assert len(headlines) == 3 and headlines.min() > 0.7
    assert (intervals.query("method == 'final' and metric == 'r2'")["value"] > 0.85).all()


def test_one_class_adds_a_task(runtime, sixty):
    class Ratio(Regression):
        """A positive number, fitted by its logarithm."""

        kind: str = "ratio"

        def excess(self, targets):
            return super().excess(np.log(targets))

    try:
        task = sixty({"label": lambda i: 2.0**i}, kind="ratio").task
        assert task == Task(kind="ratio") and isinstance(task, Ratio)
        assert study(task, [(float(10**level),) for level in LEVELS], runtime)[0].min() > 0.8
    finally:
        del TASKS["ratio"]
