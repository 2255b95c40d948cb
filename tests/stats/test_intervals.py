import numpy as np
import pytest
from scipy.stats import binomtest, norm
from sklearn.calibration import _sigmoid_calibration
from sklearn.metrics import f1_score, recall_score

from asc_kedro.report.predictions import Scored
from asc_kedro.report.statistics import estimate
from asc_kedro.stats.calibration import platt
from asc_kedro.stats.thresholds import f1_threshold, otsu_threshold, sensitivity_threshold
from tests.support import BINARY, make_cohort


def simulated(seed, true_auc, slides=1, folds=1, method="dsmil"):
    """Score 60 patients. A patient's slides share nearly all of their noise."""
    rng, owners = np.random.default_rng(seed), np.repeat(np.arange(60), slides)
    noise = 0.99 * rng.normal(size=60)[owners] + np.sqrt(1 - 0.99**2) * rng.normal(size=len(owners))
    scores = norm.cdf(noise + 2**0.5 * norm.ppf(true_auc) * (owners % 2 - 0.5))[:, None]
    cohort = make_cohort(
        [(owner % 2,) for owner in owners.tolist()], patient=list(map(str, owners))
    )
    whole = Scored(
        method, "0", 0, "test", list(cohort.rows.values()), scores, BINARY, np.array(0.5)
    )
    return [
        whole.only(lambda row, fold=fold: int(row.patient) // 2 % folds == fold)
        for fold in range(folds)
    ]


@pytest.mark.parametrize(
    ("true_auc", "slides", "folds"), [(0.8, 1, 1), (0.7, 4, 1), (0.97, 1, 1), (0.85, 2, 5)]
)
def test_the_interval_covers_the_true_auc(true_auc, slides, folds):
    intervals = [
        estimate(simulated(seed, true_auc, slides, folds))[0].iloc[0] for seed in range(100)
    ]
    covered = [own["low"] <= true_auc <= own["high"] for own in intervals]
    assert sum(covered[:20]) >= 17 and sum(covered) >= 90
    assert np.mean([own["high"] - own["low"] for own in intervals]) < 0.3


def test_a_share_gets_wilsons_interval_and_a_perfect_score_is_not_certain():
    rows = (
        estimate(simulated(0, 0.8, method="final"))[0].query("level == 'slide'").set_index("metric")
    )
    wilson = binomtest(round(60 * rows.loc["accuracy", "value"]), 60).proportion_ci(method="wilson")
    assert tuple(rows.loc["accuracy", ["low", "high"]]) == pytest.approx(wilson, abs=0.01)
    perfect = estimate(simulated(0, 0.999999))[0].iloc[0]
    assert perfect["value"] == 1 and 0.85 < perfect["low"] < 0.95


def test_differences_are_paired():
    _, differences = estimate(simulated(0, 0.75) + simulated(0, 0.8, method="final"))
    (row,) = differences.to_dict("records")
    assert (row["method"], row["other"]) == ("final", "dsmil") and 0 < row["low"] < row[
        "value"
    ] < row["high"] < 0.12


@pytest.fixture(params=range(5))
def scored(request):
    rng = np.random.default_rng(request.param)
    truth = np.arange(30) % 3 == 0
    return truth, (rng.normal(size=30) + 2 * truth).round(1)


def test_platt_scaling_matches_scikit_learn(scored):
    assert platt(*scored) == pytest.approx(
        -np.array(_sigmoid_calibration(scored[1], scored[0])), abs=1e-3
    )
    assert platt(scored[0], -scored[1])[0] > 0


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
