import numpy as np
import pytest
from sklearn.preprocessing import normalize

from asc_kedro.cohort.records import Task
from asc_kedro.evaluation.scored import join
from asc_kedro.evaluation.tables import metrics_table
from asc_kedro.fewshot.galleries import Draw, select
from asc_kedro.fewshot.records import TUNED, Retrieval
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.fewshot.stage import fit_inc
from asc_kedro.space.fold_bags import FoldBags
from tests.support import BINARY, planted_study

TASKS = [
    BINARY,
    Task(kind="multiclass", classes=("a", "b", "c")),
    Task(kind="multilabel", classes=("a", "b")),
]


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.kind)
def test_inc_works_from_slide_labels_alone(runtime, task):
    cohort, folds, bags = planted_study(runtime, task)
    fits = fit_inc(folds, bags, IncSettings(repeats=2, baselines=()), runtime).fits
    tested = (
        metrics_table(join(cohort, folds, fits))
        .query("split == 'test'")
        .groupby("metric")["value"]
        .min()
    )
    assert tested["auc"] > 0.95 and tested["accuracy"] > 0.8


def test_inferred_positives_are_the_planted_tiles(runtime):
    _, folds, bags = planted_study(runtime)
    (fold,) = folds.folds
    selection = select(
        FoldBags(fold, bags["0"], runtime.hardware), fold.train, Draw(0, 0), IncSettings().gallery
    )
    assert (selection.positives[:, 1] < 4).mean() > 0.9 and len(selection.positives) > 3 * len(
        selection.slides
    )
    assert not fold.targets_of(fold.train)[selection.negatives[:, 0]].any()


def test_the_baselines_follow_their_definitions(runtime):
    _, folds, bags = planted_study(runtime)
    (fold,), settings = folds.folds, IncSettings(repeats=1, slides=12)
    train, test = (
        [bags["0"][s].features().astype(float) for s in own] for own in (fold.train, fold.test)
    )
    selection = select(
        FoldBags(fold, bags["0"], runtime.hardware), fold.train, Draw(0, 0), settings.gallery
    )
    sides = [
        np.array([train[s][t] for s, t in rows])
        for rows in (selection.positives, selection.negatives)
    ]

    def knn(pool, query):
        similarity = normalize([pool(bag, 0) for bag in train]) @ normalize([pool(query, 0)])[0]
        positive = fold.targets_of(fold.train)[:, 0] > 0
        return (
            np.sort(similarity[positive])[-5:].mean() - np.sort(similarity[~positive])[-5:].mean()
        )

    def prototype(centre, query):
        positive, negative = normalize([normalize(side - centre).mean(0) for side in sides])
        return (normalize(query - centre) @ (positive - negative)).max()

    plain = {
        "knn_mean": lambda query: knn(np.mean, query),
        "knn_max": lambda query: knn(np.max, query),
        "prototype": lambda query: prototype(0, query),
        "simpleshot": lambda query: prototype(np.concatenate(sides).mean(0), query),
    }
    for fit in fit_inc(folds, bags, settings, runtime).fits[1:]:
        (tuned,) = Retrieval.read(fit.model.folder / TUNED).outputs
        scores = fit.logits()[1].ravel() / tuned.scale + tuned.threshold
        np.testing.assert_allclose(scores, list(map(plain[fit.method], test)), atol=1e-4)


def test_the_published_grid_starts_at_the_papers_point_and_settles_k_first(runtime):
    _, folds, bags = planted_study(runtime)
    (fit,) = fit_inc(
        folds, bags, IncSettings(preset="published", repeats=1, baselines=()), runtime
    ).fits
    (tuned,) = Retrieval.read(fit.model.folder / TUNED).outputs
    tried = [(point.k, point.similarity, point.temperature) for point in tuned.grid]
    assert tried[:5] == [(k, 0.9, 10) for k in (20, 5, 10, 30, 40)] and len(tried) == 13
    assert tuned.chosen.auc == max(point.auc for point in tuned.grid)
