import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.calibration import _sigmoid_calibration
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, recall_score

from asc_kedro.stats.calibration import calibration_intercept, calibration_slope, platt
from asc_kedro.stats.thresholds import f1_threshold, otsu_threshold, sensitivity_threshold


@pytest.fixture(params=range(5))
def scored(request):
    rng = np.random.default_rng(request.param)
    truth = np.arange(30) % 3 == 0
    return truth, (rng.normal(size=30) + 2 * truth).round(1)


def test_on_many_cases_platt_scaling_matches_scikit_learn():
    rng = np.random.default_rng(0)
    truth, weights = rng.random(3000) < 0.3, rng.integers(1, 3, 3000) / 2
    score = 5 * (rng.normal(size=3000) + truth) + 7
    expected = -np.array(_sigmoid_calibration(score, truth, weights))
    assert platt(truth, score, weights) == pytest.approx(expected, rel=0.01)
    assert platt(truth, -score, weights)[0] > 0


def test_on_few_cases_platt_scaling_beats_the_best_fitting_slope():
    rng, truth, losses = np.random.default_rng(0), np.arange(1020) % 2 == 0, []
    for signal in np.tile([0, 0.5, 1, 1.5], 25):
        score = rng.normal(size=len(truth)) + signal * truth
        best = -np.array(_sigmoid_calibration(score[:20], truth[:20]))
        logits = [a * score[20:] + b for a, b in (platt(truth[:20], score[:20], np.ones(20)), best)]
        losses.append(np.mean(np.logaddexp(0, logits) - truth[20:] * logits, axis=1))
    ours, plain = np.mean(losses, axis=0)
    assert ours < plain


def test_the_calibration_line_matches_a_logistic_regression(scored):
    truth, logits = scored
    expected = LogisticRegression(alpha=0, tol=1e-9).fit(logits[:, None], truth).coef_.item()
    assert calibration_slope(truth, logits)[0] == pytest.approx(expected, rel=1e-3)
    offset = brentq(lambda offset: expit(logits + offset).mean() - truth.mean(), -9, 9)
    assert calibration_intercept(truth, logits)[0] == pytest.approx(offset)
    assert np.isnan(calibration_slope(truth, logits + 100 * truth)[0])


def test_thresholds_match_a_search_over_all_cuts(scored):
    truth, score = scored
    assert f1_score(truth, score >= f1_threshold(*scored)) == max(
        f1_score(truth, score >= cut) for cut in score
    )
    highest = max(cut for cut in score if recall_score(truth, score >= cut) >= 0.9)
    assert np.array_equal(score >= sensitivity_threshold(*scored, 0.9), score >= highest)
    best = min(
        np.unique(score)[1:],
        key=lambda cut: sum(len(s) * s.var() for s in (score[score < cut], score[score >= cut])),
    )
    assert np.array_equal(score > otsu_threshold(score), score >= best)
