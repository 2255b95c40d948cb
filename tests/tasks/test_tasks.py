"""Every task's loss, and whole studies of the tasks that have no classes."""

import sys

import numpy as np
import pytest
import torch

from asc_kedro import tasks
from asc_kedro.bags.records import Bags
from asc_kedro.cohort.folds import plan_folds
from asc_kedro.cohort.records import Fold
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.evaluation.estimates import classes_table, estimate, main_figures
from asc_kedro.evaluation.scored import join, reported
from asc_kedro.evaluation.tables import predictions_table
from asc_kedro.mil.settings import MilSettings
from asc_kedro.mil.stage import fit_mil
from asc_kedro.model.settings import FinalSettings
from asc_kedro.model.stage import fit_final
from asc_kedro.report.performance import performance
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
    """Run the methods on bags in which every tile hints at the slide's level."""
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
    return reported(list(join(cohort, folds, fits)))


@pytest.mark.parametrize("task", list(TARGETS)[1:], ids=lambda task: task.kind)
def test_every_method_finds_a_planted_signal(task, runtime):
    intervals = estimate(study(task, TARGETS[task], runtime))[0]
    headlines = main_figures(intervals)["value"]
    assert len(headlines) == 3 and headlines.min() > 0.7
    assert (intervals.query("method == 'final' and metric == 'r2'")["value"] > 0.85).all()


PERCENT = """
from typing import ClassVar

import numpy as np

from asc_kedro.tasks.regression import Regression
from asc_kedro.tasks.task import Metric


class Percent(Regression):
    kind: str = "percent"
    metrics: ClassVar = Regression.metrics | {"near": Metric("near", "Within ten points.")}

    def values(self, scores, thresholds):
        return super().values(scores, thresholds).clip(0, 100)

    def measure(self, cases, calibration=True):
        errors = np.abs(self.values(cases.scores, cases.thresholds) - cases.targets[:, 0])
        return super().measure(cases) | {"near": cases.mean(errors <= 10)}
"""


def test_one_file_adds_a_task(runtime, sixty, tmp_path, monkeypatch):
    (tmp_path / "percent.py").write_text(PERCENT)
    monkeypatch.setattr(tasks, "__path__", [*tasks.__path__, str(tmp_path)])
    tasks._register()
    try:
        task = sixty({"label": lambda i: f"{i}%"}, kind="percent").task
        assert task == Task(kind="percent")
        results = study(task, [(float(50 + 40 * x),) for x in LEVELS.clip(-1.25, 1.25)], runtime)
        assert predictions_table(results)["value"].max() == 100
        shown = performance(results, *estimate(results), classes_table(results))
        assert shown.auc["value"] > 0.8 and "scatter" in shown.figures
        assert shown.metrics[-1][::2] == ["Near", "Within ten points."]
    finally:
        del TASKS["percent"], sys.modules["asc_kedro.tasks.percent"]
