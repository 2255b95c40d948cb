import numpy as np
import pytest
from scipy.stats import binomtest

from asc_kedro.stats.intervals import variance_inflation
from asc_kedro.stats.outcomes import Outcomes
from benchmarks.accuracy.coverage import simulate
from benchmarks.accuracy.simulation import DESIGNS, SIGNAL

TRUTH = np.arange(200) % 2 == 0
NOISE = np.random.default_rng(0).normal(size=200)


def measured(score, truth=TRUTH):
    score = 1 / (1 + np.exp(-score[:, None]))
    return Outcomes.of_one_fold(truth[:, None], score, score > 0.5).measure(0)


@pytest.mark.parametrize("name", ["balanced", "10 to 1", "unequal sites", "unequal slides"])
def test_intervals_cover_the_truth_and_noise_averages_chance(name):
    noise, signal = (simulate(DESIGNS[name], strength, cohorts=20) for strength in (0, SIGNAL))
    for table in (noise, signal):
        assert table["coverage"].min() >= 0.85 and table["coverage"].mean() >= 0.93
        assert table.loc["auc", "width"] < 0.55
    # A mean of 20 cohorts has a standard error of up to 0.03. Sites' prevalences add to the Brier score.
    assert (noise["value"] - noise["chance"]).drop("brier").abs().max() < 0.07
    assert signal.loc["auc", "value"] == pytest.approx(signal.loc["auc", "truth"], abs=0.06)


def test_a_share_gets_wilsons_interval_and_a_perfect_score_is_not_certain():
    sensitivity = measured(NOISE + TRUTH)["sensitivity"]
    wilson = binomtest(round(100 * sensitivity.value), 100).proportion_ci(method="wilson")
    assert sensitivity.interval()[1:] == pytest.approx(wilson)
    perfect = measured((NOISE + 10 * TRUTH)[:60], TRUTH[:60])["auc"]
    assert perfect.value == pytest.approx(1) and 0.85 < perfect.interval().low < 0.95
    assert perfect.minus(perfect).interval().high > 0.01


def test_the_aucs_variance_is_the_bootstraps():
    rng, score = np.random.default_rng(1), NOISE + TRUTH
    resampled = [
        measured(score[at], TRUTH[at])["auc"].value for at in rng.integers(200, size=(400, 200))
    ]
    assert measured(score)["auc"].variance == pytest.approx(np.var(resampled), rel=0.2)


def test_differences_are_paired():
    better, worse = (measured(NOISE + signal * TRUTH)["auc"] for signal in (1.1, 1))
    assert worse.interval().high > better.value and better.minus(worse).interval().low > 0


def test_only_folds_that_train_on_each_others_patients_widen_an_interval():
    folds = np.arange(30) % 5 == np.arange(5)[:, None]
    assert variance_inflation(folds, ~folds) == 2
    assert variance_inflation(folds[:1], ~folds[:1]) == 1
    assert variance_inflation(folds[[0, 0, 0]], folds[1:4]) == 1
