import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from asc_kedro.cohort.records import Task
from asc_kedro.evaluation.scored import join
from asc_kedro.evaluation.tables import metrics_table
from asc_kedro.mil.settings import MilSettings
from asc_kedro.mil.stage import fit_mil
from asc_kedro.runtime import runner
from asc_kedro.runtime.workers import load
from tests.support import BINARY, planted_study, store_bag

SETTINGS = MilSettings(epochs=6, seeds=1, learning_rate=3e-3, others=("abmil", "mean", "max"))
TASKS = [
    BINARY,
    Task(kind="multiclass", classes=("a", "b", "c")),
    Task(kind="multilabel", classes=("a", "b")),
]


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.kind)
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_every_method_finds_a_planted_signal(runtime, task, precision):
    runtime = runtime.model_copy(update={"precision": precision})
    cohort, folds, bags = planted_study(runtime, task)
    metrics = metrics_table(join(cohort, folds, fit_mil(folds, bags, SETTINGS, runtime).fits))
    aucs = metrics.query("split == 'test' and metric == 'auc'").set_index("method")["value"]
    assert list(aucs.index) == ["mean_pool", "dsmil", "dsmil+interpolate", "abmil", "mean", "max"]
    assert aucs.min() > 0.85


def test_mean_pool_is_a_ridge_regression_on_means(runtime):
    _, folds, bags = planted_study(runtime)
    (fold,) = folds.folds

    def means(slides):
        return [bags["0"][slide].features().astype(float).mean(0) for slide in slides]

    plain = make_pipeline(StandardScaler(), RidgeClassifier(1.5 * 12, class_weight="balanced"))
    plain.fit(means(fold.train), fold.targets_of(fold.train)[:, 0])
    _, unseen = fit_mil(folds, bags, SETTINGS, runtime).fits[0].logits()
    np.testing.assert_allclose(
        unseen.ravel(), 2 * plain.decision_function(means(fold.test)), atol=1e-3
    )


def test_a_test_slide_has_no_effect_on_any_other_score(runtime, tmp_path):
    _, folds, bags = planted_study(runtime)
    before = fit_mil(folds, bags, SETTINGS, runtime).fits
    bags["0"][folds.folds[0].test[0]] = store_bag(runtime, np.full((1, 500, 12), 99.0))
    after = fit_mil(
        folds, bags, SETTINGS, runtime.model_copy(update={"store": tmp_path / "other"})
    ).fits
    for old, new in zip(before, after, strict=True):
        assert np.array_equal(old.logits()[1][1:], new.logits()[1][1:])


def test_streamed_bags_give_the_scores_of_resident_ones(runtime, tmp_path, monkeypatch):
    _, folds, bags = planted_study(runtime)
    resident = fit_mil(folds, bags, SETTINGS, runtime).fits
    monkeypatch.setattr("asc_kedro.space.fold_bags.MEMORY_SHARE", 0)
    streamed = fit_mil(
        folds, bags, SETTINGS, runtime.model_copy(update={"store": tmp_path / "other"})
    ).fits
    assert [fit.scores.digest for fit in streamed] == [fit.scores.digest for fit in resident]


def test_by_default_long_work_goes_to_processes_with_the_same_scores(
    runtime, tmp_path, monkeypatch
):
    _, folds, bags = planted_study(runtime)
    here = fit_mil(folds, bags, SETTINGS, runtime).fits
    monkeypatch.setattr(load, "cores", lambda: 2)
    monkeypatch.setattr(load, "WORTHWHILE_SECONDS", 0)
    shared = fit_mil(
        folds, bags, SETTINGS, runtime.model_copy(update={"store": tmp_path / "other"})
    ).fits
    assert runner._pools
    runner.stop_workers()
    for own, other in zip(here, shared, strict=True):
        np.testing.assert_allclose(own.logits()[1], other.logits()[1], atol=1e-3)
