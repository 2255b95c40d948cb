import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle

from asc_kedro.stats.loss import balanced_loss
from asc_kedro.stats.metrics import metrics


@given(st.integers(0, 10_000), st.integers(1, 3))
def test_weighted_metrics_with_ties_match_scikit_learn(seed, outputs):
    rng = np.random.default_rng(seed)
    truth, score = rng.random((40, outputs)) < 0.4, rng.integers(6, size=(40, outputs)) / 5
    weights, predicted = rng.integers(1, 4, size=(1, 40)).astype(float), score >= 0.5
    ours = metrics(truth, score, predicted, exclusive=False, weights=weights)

    def macro(function, values, **options):
        pairs = zip(truth.T, values.T, strict=True)
        return np.mean([function(*pair, sample_weight=weights[0], **options) for pair in pairs])

    assert {name: value for name, (value,) in ours.items()} == pytest.approx(
        {
            "auc": macro(oracle.roc_auc_score, score),
            "auprc": macro(oracle.average_precision_score, score),
            "brier": macro(oracle.brier_score_loss, score),
            "accuracy": macro(oracle.accuracy_score, predicted),
            "balanced_accuracy": macro(oracle.balanced_accuracy_score, predicted),
            "f1": macro(oracle.f1_score, predicted),
            "sensitivity": macro(oracle.recall_score, predicted),
            "specificity": macro(oracle.recall_score, predicted, pos_label=0),
            "ppv": macro(oracle.precision_score, predicted),
            "npv": macro(oracle.precision_score, predicted, pos_label=0),
        }
    )


def test_multiclass_metrics_match_scikit_learn():
    rng = np.random.default_rng(0)
    labels, score = rng.integers(4, size=80), rng.dirichlet(np.ones(4), 80)
    guess, one_hot = score.argmax(1), np.eye(4, dtype=bool)
    ours = metrics(one_hot[labels], score, one_hot[guess], exclusive=True)
    assert ours["auc"] == pytest.approx(oracle.roc_auc_score(labels, score, multi_class="ovr"))
    assert ours["accuracy"] == pytest.approx(oracle.accuracy_score(labels, guess))
    assert ours["balanced_accuracy"] == pytest.approx(oracle.balanced_accuracy_score(labels, guess))
    assert ours["f1"] == pytest.approx(oracle.f1_score(labels, guess, average="macro"))


def test_the_loss_weighs_both_classes_alike():
    targets, logits = np.array([1.0, 0, 0, 0]), np.array([0.3, -1, 2, 0.1])
    expected = oracle.log_loss(targets, 1 / (1 + np.exp(-logits)), sample_weight=[3, 1, 1, 1])
    assert balanced_loss(logits.reshape(4, 1, 1, 1), targets[:, None]) == pytest.approx(expected)
