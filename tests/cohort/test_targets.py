"""Times, numbers, grades and covariates, as tables give them."""

import pytest

from asc_kedro.cohort.confounds import giveaways
from asc_kedro.cohort.covariates import Coding
from asc_kedro.cohort.numbers import read_numbers
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.table import read_table
from asc_kedro.cohort.times import usual_horizon
from asc_kedro.runtime.errors import UserError

TIMES = {"label": None, "time": lambda i: 10 + 7 * i}
EXPECTED = [(10 + 7 * i, i % 2) for i in range(60)]


def targets(cohort):
    return [row.target for row in cohort.rows.values()]


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ("event", "0/1"),
        ("event", "no/Yes"),
        ("OS", "FALSE/TRUE"),
        ("OS_STATUS", "0:LIVING/1:DECEASED"),
        ("vital status", "Alive/dead"),
        ("censored", "censored/event"),
        ("DFS", "0:DiseaseFree/1:Progressed"),
        ("PFS", "0:CENSORED/1:PROGRESSION"),
        ("overall_survival_event", "0.0/1.0"),
    ],
)
def test_events_are_read_as_tables_spell_them(sixty, header, words):
    events = {header: lambda i: words.split("/")[i % 2]}
    cohort = sixty(TIMES | events, columns={"event": header})
    assert targets(cohort) == EXPECTED and cohort.task.horizon == 200


@pytest.mark.parametrize(
    ("header", "words"),
    [("censorship", "1/0"), ("is_alive", "yes/no"), ("status", "1/2"), ("vital_status", "0/1")],
)
def test_a_column_that_may_mean_censored_is_a_question(sixty, header, words):
    table = TIMES | {header: lambda i: words.split("/")[i % 2]}
    with pytest.raises(UserError, match=r"cohort\.events"):
        sixty(table, columns={"event": header})
    answered = {"columns": {"event": header}, "events": words.split("/")[1]}
    study = sixty(table, **answered)
    assert targets(study) == EXPECTED
    # The answer was about that column, and must not turn a new table's plain one around.
    assert targets(sixty(TIMES | {"event": lambda i: i % 2}, study.task, **answered)) == EXPECTED


@pytest.mark.parametrize(
    ("columns", "settings", "cause"),
    [
        ({"time": lambda i: i - 1}, {}, "row 2: time is -1, but a time cannot be negative"),
        ({"time": lambda i: i or "2020-01-05"}, {}, "row 2: time is '2020-01-05', which is not a"),
        ({"event": lambda i: int(i < 5)}, {}, "5 of 60 patients have an event"),
        ({"event": None, "censored": lambda i: i % 2}, {}, "cohort.columns.event"),
        ({"patient": lambda i: f"P{i // 2}"}, {}, "patient P0 has both"),
        ({}, {"horizon": 5}, "the first event is at 17"),
        ({}, {"covariates": ["event"]}, "cannot be a covariate"),
        ({}, {"covariates": ["age"]}, "one column called age"),
        ({"age": lambda i: i or "fourty"}, {"covariates": ["age"]}, "row 2: age is 'fourty'"),
        ({"label": lambda i: 3}, {"kind": "regression"}, "the same on every row"),
        ({"label": lambda i: i}, {}, "cohort.task=regression"),
        ({"label": lambda i: "abc"[i % 3]}, {"kind": "ordinal"}, "order of a, b, c is not plain"),
    ],
)
def test_a_wrong_target_is_refused_with_its_cause(sixty, columns, settings, cause):
    with pytest.raises(UserError, match=cause):
        sixty(TIMES | {"event": lambda i: i % 2} | columns, **settings)


def test_a_label_beside_times_stays_the_task_and_a_gap_leaves_a_slide_unlabelled(sixty):
    table = {"time": lambda i: i or "NA", "event": lambda i: i % 2}
    assert "cohort.task=survival" in " ".join(sixty(table).notes)
    assert targets(sixty(table, columns={"time": "time"}))[:2] == [None, (1, 1)]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,5", "12,25", "3"], [1.5, 12.25, 3]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1,234", "567", "890"], [1234, 567, 890]),
        (["1,234.5", "1e3", "45 %", "\u22122"], [1234.5, 1000, 45, -2]),
        (["1.234,5", "1 234,5"], [1234.5, 1234.5]),
        (["1,234", "5,678"], None),
        (["1.5", "2,5,1"], None),
        (["1.234", "567", "890"], None),
        (["1,5", "2.125"], None),
        (["1,5", "0.125", "2.5"], [1.5, 0.125, 2.5]),
        (["inf"], None),
        (["120", "²"], None),
    ],
)
def test_numbers_are_read_as_people_write_them_or_asked_about(cells, numbers):
    found = read_numbers(dict(enumerate(cells)), "time", problems := [])
    assert (None if problems else list(found.values())) == numbers


@pytest.mark.parametrize("order", ["2 9 10", "G1 G2 G3", "I II IV", "low mid high", "0 1+ 2+"])
def test_grades_are_put_in_their_plain_order(sixty, order):
    names = order.split()
    cohort = sixty({"label": lambda i: names[-1 - i % 3]}, kind="ordinal")
    assert list(cohort.task.classes) == names and targets(cohort)[:3] == [(2,), (1,), (0,)]


def test_listed_grades_keep_their_order_where_yaml_took_them_for_booleans(sixty):
    names = ("no", "maybe", "yes")
    cohort = sixty(
        {"label": lambda i: names[i % 3]}, kind="ordinal", classes=[False, "maybe", True]
    )
    assert cohort.task.classes == names


def test_covariates_are_numbers_or_categories_with_gaps_and_a_model_asks_for_the_same(
    sixty, tmp_path
):
    table = {
        "age": lambda i: ["n/a", ">89"][i] if i < 2 else 20 + i,
        "sex": lambda i: "MfmF"[i % 4],
    }
    cohort = sixty(table, covariates=["age", "sex"])
    values = [row.covariates for row in cohort.rows.values()]
    assert values[:3] == [{"sex": "m"}, {"age": 89, "sex": "f"}, {"age": 22, "sex": "m"}]
    codings = [Coding.of(name, values) for name in cohort.covariates]
    assert codings[0](values)[0] == 0 and not codings[1]([{"sex": "other"}]).any()
    for changed, cause in [
        ({"sex": None}, "the model needs one column called sex"),
        ({"sex": lambda i: i % 2}, "the model knows: f, m"),
        ({"age": lambda i: 365 * (20 + i)}, "the study's unit"),
    ]:
        sixty(table | changed)
        with pytest.raises(UserError, match=cause):
            read_table(tmp_path / "slides.csv", CohortSettings(), cohort.task, codings)


def test_a_covariate_that_gives_the_label_away_is_named(sixty):
    covariates = {
        "vital": lambda i: ["alive", "dead"][i % 2],
        "months": lambda i: i / 3,
        "cause": lambda i: ["", "cancer", "", "other"][i % 4],
        "age": lambda i: i * 37 % 23 + i % 2,
        "sex": lambda i: "mf"[i // 2 % 2],
    }
    cohort = sixty(TIMES | {"event": lambda i: i % 2} | covariates, covariates=list(covariates))
    notes = giveaways(cohort.covariates, list(cohort.rows.values()))
    assert [note.split()[2] for note in notes] == ["vital", "months", "cause"]


def test_the_usual_horizon_lies_within_follow_up_that_ends_at_one_time():
    assert usual_horizon([(12, 1), (25, 1), (40, 1), *[(60, 0)] * 9]) == 25
