from pathlib import Path

import pytest

from asc_kedro.hooks.parameters import read_parameters
from asc_kedro.runtime.errors import UserError


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        ({"mil": {"epoch": 3}}, "mil.epoch is not a parameter. Did you mean mil.epochs?"),
        ({"serch": {"trials": 3}}, "serch.trials is not a parameter. Did you mean search.trials?"),
        ({"epochs": 3}, "Did you mean mil.epochs?"),
        ({"mil": {"epochs": 0}}, "mil.epochs is 0"),
        ({"cohort": {"folds": "sites"}}, "cohort.folds is 'sites'"),
        ({"augment": {"negated": ["Solarize"]}}, "augment: Solarize is one-sided"),
        ({"cohort": {"layout": "demo", "table": "slides.csv"}}, "--env=study"),
        ({"study": "../elsewhere"}, "must be plain"),
    ],
)
def test_a_wrong_parameter_is_named_with_its_cause(raw, message):
    with pytest.raises(UserError) as refusal:
        read_parameters(raw, Path("/project"))
    assert message in str(refusal.value)


def test_two_cohorts_never_share_a_study():
    def study(table, **more):
        return read_parameters({"cohort": {"table": table, **more}}, Path("/project")).study

    assert study("/a/data/slides.csv") != study("/b/data/slides.csv")
    assert study("../a/data/slides.csv") == study("/a/data/slides.csv")
    assert study("a.csv", folder="uni") != study("a.csv", folder="virchow")


def test_a_study_is_named_after_an_encoder_only_if_one_was_chosen():
    def study(**backbone):
        raw = {"cohort": {"table": "/lung/a.csv"}, "backbone": backbone}
        return read_parameters(raw, Path("/project")).study.rpartition("-")[0]

    assert (study(), study(model="uni")) == ("lung-a", "lung-a-uni-frozen")
