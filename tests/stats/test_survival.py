"""Survival and agreement statistics against lifelines, scipy and scikit-learn, with ties and censoring."""

import lifelines
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lifelines.statistics import logrank_test
from lifelines.utils import concordance_index
from scipy.stats import binomtest, spearmanr
from sklearn import linear_model, metrics

from asc_kedro.stats import agreement, survival
from asc_kedro.stats.cases import Rows
from asc_kedro.stats.regression import least_squares, logistic, maximise, ridge

SEEDS = st.integers(0, 10_000)


def tied(seed, count=60):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(count, 3)).round(1)
    times = np.ceil(5 * rng.exponential(np.exp(-features[:, 0] / 2)))
    return features, times, rng.random(count) < 0.6


@given(SEEDS)
def test_the_c_index_curves_and_log_rank_test_match_lifelines(seed):
    features, times, events = tied(seed)
    risks, group = features[:, 0], features[:, 1] > 0
    ours = agreement.concordance(Rows.of(np.arange(60)), risks, times, events)
    assert ours.value == pytest.approx(concordance_index(times, -risks, events))
    theirs = logrank_test(times[group], times[~group], events[group], events[~group])
    assert survival.log_rank(times, events, group) == pytest.approx(theirs.test_statistic)
    curve, at = lifelines.KaplanMeierFitter().fit(times, events), np.arange(0, 30, 0.5)
    expected = curve.survival_function_at_times(at).to_numpy()
    assert survival.kaplan_meier(times, events, at) == pytest.approx(expected, abs=1e-9)


@settings(max_examples=4)
@given(SEEDS)
def test_coxs_model_matches_lifelines(seed):
    features, times, events = tied(seed)
    table = pd.DataFrame(features, columns=[*"abc"]).assign(time=times, event=events)
    theirs = lifelines.CoxPHFitter().fit(table, "time", "event")
    ours = maximise(survival.cox(features, times, events), np.full(3, 1e-9))
    assert ours.coefficients == pytest.approx(theirs.params_.to_numpy(), abs=1e-3)
    errors = np.sqrt(np.diag(np.linalg.inv(ours.curvature)))
    assert errors == pytest.approx(theirs.standard_errors_.to_numpy(), rel=1e-3)


def test_penalised_models_match_scikit_learn_also_with_more_features_than_rows():
    rng = np.random.default_rng(0)
    features, values = rng.normal(size=(30, 50)), rng.normal(size=30)
    assert ridge(features, lambda rows: least_squares(rows, values), 7) == pytest.approx(
        linear_model.Ridge(7).fit(features, values).coef_
    )
    theirs = linear_model.LogisticRegression(alpha=7, tol=1e-10).fit(features, values > 0.5)
    ours = ridge(features, lambda rows: logistic(rows, values > 0.5), 7)
    assert ours == pytest.approx(theirs.coef_[0], abs=1e-5)


@given(SEEDS)
def test_the_metrics_of_numbers_and_grades_match_scipy_and_scikit_learn(seed):
    rng, rows = np.random.default_rng(seed), Rows.of(np.arange(50))
    labels = rng.integers(4, size=50).astype(float)
    guesses = (labels + rng.integers(-1, 3, size=50)).clip(0, 3)
    expected = {
        agreement.spearman: spearmanr(guesses, labels).statistic,
        agreement.r_squared: metrics.r2_score(labels, guesses),
        agreement.mean_error: metrics.mean_absolute_error(labels, guesses),
        agreement.quadratic_kappa: metrics.cohen_kappa_score(
            labels, guesses, labels=range(4), weights="quadratic"
        ),
    }
    for function, value in expected.items():
        assert function(rows, guesses, labels).value == pytest.approx(value)


def test_variances_are_the_bootstraps():
    features, times, events = tied(0, 200)
    rows, rng, risks = Rows.of(np.arange(200)), np.random.default_rng(0), features[:, 0]
    calls, grades = (np.digitize(values, [-0.5, 0.5]) * 1.0 for values in (risks, 1 - times / 4))
    for function, *columns in [
        (agreement.concordance, risks, times, events),
        (agreement.spearman, risks, times),
        (agreement.r_squared, calls, grades),
        (agreement.quadratic_kappa, calls, grades),
    ]:
        draws = rng.integers(200, size=(300, 200))
        values = [function(rows, *(column[at] for column in columns)).value for at in draws]
        assert function(rows, *columns).variance == pytest.approx(np.var(values), rel=0.25)


def test_folds_are_ranked_apart_unless_they_are_too_small():
    features, times, events = tied(0)
    risks, numbers, halves = features[:, 0], np.arange(60), np.arange(60) // 40
    within = [
        concordance_index(times[at], -risks[at], events[at]) for at in (halves == 0, halves == 1)
    ]
    shifted = agreement.concordance(
        Rows(numbers, numbers, halves, 0 * halves), risks + 9 * halves, times, events
    )
    assert shifted.value == pytest.approx(np.average(within, weights=[40, 20]))
    alone = agreement.concordance(Rows(numbers, numbers, numbers, 0 * halves), risks, times, events)
    assert alone.value == pytest.approx(concordance_index(times, -risks, events))


def test_each_patients_pull_on_spearmans_correlation_is_the_jackknifes():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=300)
    grades = 1.0 * np.digitize(scores + rng.normal(size=300), [-0.5, 1])
    found = agreement.spearman(Rows.of(np.arange(300)), scores, grades)
    without = [np.delete([scores, grades], row, 1) for row in range(20)]
    pulls = [found.value - spearmanr(*sides).statistic for sides in without]
    assert found.influence[:20] == pytest.approx(pulls, abs=2e-4)


def test_one_pair_is_worth_one_toss_of_a_coin():
    two = np.arange(2)
    found = agreement.concordance(Rows.of(two), 1.0 * two, 1.0 + two, two >= 0).interval()
    assert found == pytest.approx((0, *binomtest(0, 1).proportion_ci(method="wilson")))
