import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asc_kedro.cohort.folds import plan_folds
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.runtime.errors import UserError
from tests.support import make_cohort

DESIGNS = [{}, {"folds": 3, "repeats": 2}, {"folds": "site"}, {"train_slides": 24, "draws": 3}]


def patients_cohort(seed, patients=48):
    owners = np.repeat(
        np.arange(patients), np.random.default_rng(seed).integers(1, 4, patients)
    ).tolist()
    return make_cohort(
        [(owner % 2,) for owner in owners],
        patient=[f"p{owner}" for owner in owners],
        site=["ABC"[owner % 3] for owner in owners],
    )


@given(st.integers(0, 1000), st.sampled_from(DESIGNS))
def test_no_patient_is_on_two_sides_and_no_test_label_is_held(seed, design):
    cohort = patients_cohort(seed)

    def patients(slides):
        return {cohort.rows[slide].patient for slide in slides}

    for fold in plan_folds(cohort, CohortSettings(seed=seed, **design)).folds:
        assert not patients(fold.test) & patients(fold.train + fold.check)
        assert all(not patients(pair.fit) & patients(pair.check) for pair in fold.pairs)
        assert set(fold.targets) == set(fold.train)


def test_cross_validation_tests_each_slide_once_in_proportion_and_ships_a_fold_of_all():
    cohort = make_cohort([(int(i < 10),) for i in range(60)], site=["AB"[i % 2] for i in range(60)])
    folds = plan_folds(cohort, CohortSettings())
    *tested, shipped = folds.folds
    assert sorted(slide for fold in tested for slide in fold.test) == sorted(cohort.rows)
    for fold in tested:
        strata = [(cohort.rows[slide].target, cohort.rows[slide].site) for slide in fold.test]
        assert sorted(strata.count(stratum) for stratum in set(strata)) == [1, 1, 5, 5]
    assert folds.shipped is shipped and (len(shipped.train), shipped.test) == (60, ())


def test_the_order_of_rows_has_no_effect():
    cohort = patients_cohort(0)
    flipped = cohort.model_copy(update={"rows": dict(reversed(cohort.rows.items()))})
    assert plan_folds(flipped, CohortSettings()) == plan_folds(cohort, CohortSettings())


def test_validation_rows_are_checked_on_and_never_fitted_on():
    cohort = make_cohort([(0,), (1,)] * 3, split=["train"] * 2 + ["val"] * 2 + ["test"] * 2)
    (fold,) = plan_folds(cohort, CohortSettings()).folds
    assert [(pair.fit, pair.check) for pair in fold.pairs] == [(fold.train, ("s002", "s003"))]
    assert fold.train == ("s000", "s001")


@pytest.mark.parametrize(("slides", "checks"), [(99, [33] * 3), (110, [22])])
def test_many_training_slides_get_one_holdout(slides, checks):
    cohort = make_cohort([(i % 2,) for i in range(slides)], split=["train"] * slides)
    assert [
        len(pair.check) for pair in plan_folds(cohort, CohortSettings()).folds[0].pairs
    ] == checks


def test_a_budget_is_drawn_in_proportion_and_tested_on_everyone_else():
    cohort = make_cohort([(int(i < 20),) for i in range(120)])
    folds = plan_folds(cohort, CohortSettings(train_slides=36, draws=4)).folds
    assert {(len(f.train), len(f.test), f.targets_of(f.train).sum()) for f in folds} == {
        (36, 84, 6)
    }
    assert len({fold.train for fold in folds}) == 4


@pytest.mark.parametrize(
    ("cohort", "cause"),
    [
        (
            make_cohort([(0,), (0,), (1,)], split=["train", "train", "test"]),
            "training slides is tumor",
        ),
        (make_cohort([(0,), (1,)] * 2), "4 labelled patients: too few for 5 folds"),
        (make_cohort([(0,)] * 20 + [(1,)] * 2), "too few patients of some class"),
    ],
)
def test_folds_that_lack_a_class_are_refused(cohort, cause):
    with pytest.raises(UserError, match=cause):
        plan_folds(cohort, CohortSettings())
