"""Check slides must be scored by fits that never saw them, and folds must know no test slide's outline."""

import numpy as np
import pytest

from asc_kedro.cohort.annotations import read_annotations
from asc_kedro.cohort.pairs import plan_pairs
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.stage import admit
from asc_kedro.cohort.table import read_table
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.fewshot.stage import fit_inc
from asc_kedro.mil.settings import MilSettings
from asc_kedro.mil.stage import fit_mil, main_network
from asc_kedro.search.loop import validation_loss
from asc_kedro.search.settings import SearchSettings
from asc_kedro.slides.annotations.settings import AnnotationSettings
from asc_kedro.space.fold_bags import FoldBags
from asc_kedro.stats.metrics import auc
from tests.support import planted_study

MEMORISING = MilSettings(epochs=30, seeds=1, learning_rate=0.01, others=())


@pytest.fixture
def noise(runtime):
    """Bags without signal under inner folds: only a fit that saw a slide can know its label."""
    cohort, folds, bags = planted_study(runtime, slides=64, strength=0, width=96)
    train = [cohort.rows[slide] for slide in folds.shipped.train]
    fold = folds.shipped.model_copy(
        update={"pairs": plan_pairs(train, [], cohort.task, np.random.default_rng(0))}
    )
    return folds.model_copy(update={"folds": (fold,)}), bags


def test_check_slides_are_scored_out_of_fold(noise, runtime):
    fold, retrieval = noise[0].shipped, IncSettings(repeats=1, baselines=())
    fits = fit_mil(*noise, MEMORISING, runtime).fits + fit_inc(*noise, retrieval, runtime).fits
    for fit in fits:
        assert auc(fold.targets_of(fold.check)[:, 0] > 0, fit.logits()[0].mean((1, 2))) < 0.85


def test_trials_are_scored_out_of_fold(noise, runtime):
    data = FoldBags(noise[0].shipped, noise[1]["0"], runtime.hardware, noise[1].operations)
    assert (
        validation_loss(data, main_network(MEMORISING), SearchSettings(), np.zeros((1, 2))).sum()
        > 0.6
    )


def test_a_fold_holds_no_annotation_of_a_test_slide(demo_table, tiled, runtime):
    cohort = read_table(demo_table, CohortSettings())
    annotations = read_annotations(cohort, tiled[1], AnnotationSettings(), runtime)
    (fold,) = admit(cohort, tiled[1], annotations, CohortSettings()).folds
    assert (
        fold.annotations.keys()
        == annotations.slides.keys() - set(fold.test)
        != set(annotations.slides)
    )
