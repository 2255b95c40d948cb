import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from asc_kedro.api import SlideRegressor, SlideSurvival, predict

LINEAR = {"final": {"methods": ["mean_pool"]}, "device": "cpu"}
QUICK = {"mil": {"epochs": 2, "seeds": 1}, "device": "cpu"}
RNG = np.random.default_rng(0)
LEVELS = RNG.normal(size=160)
BAGS = [RNG.normal(size=(RNG.integers(6, 12), 8)) + x * (np.arange(8) < 2) for x in LEVELS]
TIMES, EVENTS = np.ceil(100 * np.exp(-LEVELS)), RNG.random(160) < 0.7
OUTCOMES = pd.DataFrame({"event": EVENTS, "time": TIMES})


@parametrize_with_checks([SlideRegressor(**LINEAR)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_regressor_gives_values_and_intervals_that_its_folder_gives_too(runtime, tmp_path):
    labels = 50 + 10 * LEVELS
    model = SlideRegressor(**QUICK).fit(BAGS[:60], labels[:60])
    assert model.score(BAGS[60:], labels[60:]) > 0.8
    low, high = model.predict_interval(BAGS[60:]).T
    assert 0.8 < ((low <= labels[60:]) & (labels[60:] <= high)).mean() < 1
    model.save(tmp_path / "model")
    table = predict(tmp_path / "model", BAGS[60:62], runtime=runtime)
    expected = np.transpose([model.predict(BAGS[60:62]), low[:2], high[:2]])
    np.testing.assert_allclose(table[["value", "low", "high"]], expected, rtol=1e-3)


def test_survival_scores_as_lifelines_does_and_as_its_folder_does(runtime, tmp_path):
    model = SlideSurvival(horizon=80, **QUICK).fit(BAGS[:60], OUTCOMES[:60])
    risks, surviving = model.predict(BAGS[60:]), model.predict_survival(BAGS[60:])
    expected = concordance_index(TIMES[60:], -risks, EVENTS[60:])
    assert model.score(BAGS[60:], OUTCOMES[60:]) == pytest.approx(expected) and expected > 0.8
    assert surviving[TIMES[60:] > 160].mean() > 0.8 and surviving[TIMES[60:] < 40].mean() < 0.4
    model.save(tmp_path / "model")
    table = predict(tmp_path / "model", BAGS[60:62], runtime=runtime)
    found = table[["risk", "survival", "horizon"]]
    np.testing.assert_allclose(found, np.c_[risks[:2], surviving[:2], [80, 80]], atol=0.01)


def test_survival_cross_validates_alike_on_every_form_of_outcomes():
    forms = OUTCOMES, np.c_[TIMES, EVENTS], np.rec.fromarrays([EVENTS, TIMES], names="dead,days")
    scores = [cross_val_score(SlideSurvival(**LINEAR), BAGS[:80], y[:80], cv=2) for y in forms]
    assert np.min(scores) > 0.8 and not np.ptp(scores, axis=0).any()


@pytest.mark.parametrize(
    ("model", "y", "cause"),
    [
        (SlideRegressor(), np.ones(160), "the same on every row"),
        (SlideSurvival(), OUTCOMES.rename(columns={"event": "censored"}), "columns time and event"),
        (SlideSurvival(), np.c_[EVENTS, TIMES], "the time, and then 1"),
        (SlideSurvival(), TIMES, "two columns"),
        (SlideSurvival(), np.c_[TIMES - 50, EVENTS], "negative time"),
        (SlideSurvival(), np.c_[TIMES, np.arange(160) < 4], "4 of 160 patients have an event"),
        (SlideSurvival(horizon=1e6), OUTCOMES, "cannot be told at"),
    ],
)
def test_wrong_targets_are_refused_with_their_cause(model, y, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(BAGS, y)
