from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle

from asc_kedro.stats.loss import balanced_loss
from asc_kedro.stats.metrics import auc, precision_above, roc_curve
from asc_kedro.stats.outcomes import Outcomes
from asc_kedro.tasks import Task


def summary(truth, score, predicted, kind):
    outcomes = Outcomes.of_one_fold(truth, score, predicted)
    by_class = [outcomes.measure(column) for column in range(truth.shape[1])]
    return by_class, {
        name: e.value for name, e in Task(kind=kind).summary(outcomes, by_class).items()
    }


@given(st.integers(0, 10_000), st.integers(1, 3))
def test_metrics_with_ties_match_scikit_learn(seed, outputs):
    rng = np.random.default_rng(seed)
    truth, score = rng.random((40, outputs)) < 0.4, rng.integers(6, size=(40, outputs)) / 5
    predicted = score >= 0.5
    by_class, overall = summary(truth, score, predicted, "multilabel")

    def each(function, values, **options):
        return [function(*pair, **options) for pair in zip(truth.T, values.T, strict=True)]

    expected = {
        "auc": each(oracle.roc_auc_score, score),
        "brier": each(oracle.brier_score_loss, score),
        "f1": each(oracle.f1_score, predicted),
        "sensitivity": each(oracle.recall_score, predicted),
        "specificity": each(oracle.recall_score, predicted, pos_label=0),
        "ppv": each(oracle.precision_score, predicted),
        "npv": each(oracle.precision_score, predicted, pos_label=0),
    }
    for name, values in expected.items():
        assert [metrics[name].value for metrics in by_class] == pytest.approx(values)
    assert each(auc, score) == pytest.approx(expected["auc"])
    assert overall["accuracy"] == pytest.approx(np.mean(each(oracle.accuracy_score, predicted)))
    balanced = each(oracle.balanced_accuracy_score, predicted)
    assert overall["balanced_accuracy"] == pytest.approx(np.mean(balanced))
    sides = score[truth[:, 0], 0], score[~truth[:, 0], 0]
    curve = oracle.roc_curve(truth[:, 0], score[:, 0], drop_intermediate=False)[:2]
    assert np.allclose(roc_curve(*sides), curve)


def test_multiclass_metrics_match_scikit_learn_and_no_mean_is_called_sensitivity():
    rng = np.random.default_rng(0)
    labels, score = rng.integers(4, size=80), rng.dirichlet(np.ones(4), 80)
    guess, one_hot = score.argmax(1), np.eye(4, dtype=bool)
    _, ours = summary(one_hot[labels], score, one_hot[guess], "multiclass")
    assert ours["auc"] == pytest.approx(oracle.roc_auc_score(labels, score, multi_class="ovr"))
    assert ours["accuracy"] == pytest.approx(oracle.accuracy_score(labels, guess))
    assert ours["balanced_accuracy"] == pytest.approx(oracle.balanced_accuracy_score(labels, guess))
    assert ours["f1"] == pytest.approx(oracle.f1_score(labels, guess, average="macro"))
    assert ours.keys().isdisjoint({"sensitivity", "specificity", "ppv", "npv"})


@pytest.mark.parametrize("score", [[1, 2, 3, 4, 5, 6], [1, 1, 2, 3, 3, 3], [0] * 6])
def test_over_all_orders_the_auprc_is_exactly_the_prevalence(score):
    orders = set(permutations([True, True, False, False, False, False]))
    areas = [precision_above(np.array(truth), np.array(score, float)).mean() for truth in orders]
    assert np.mean(areas) == pytest.approx(2 / 6)


def test_tied_scores_get_the_mean_auprc_of_their_possible_orders():
    truth, score = np.array([1, 0, 1, 1, 0]) > 0, np.array([3.0, 3, 2, 2, 2])
    broken = [precision_above(truth, score + np.array(o) / 10) for o in permutations(range(5))]
    assert precision_above(truth, score) == pytest.approx(np.mean(broken, axis=0))


def test_the_loss_weighs_both_classes_alike():
    targets, logits = np.array([1.0, 0, 0, 0]), np.array([0.3, -1, 2, 0.1])
    expected = oracle.log_loss(targets, 1 / (1 + np.exp(-logits)), sample_weight=[3, 1, 1, 1])
    assert balanced_loss(logits.reshape(4, 1, 1, 1), targets[:, None]) == pytest.approx(expected)
