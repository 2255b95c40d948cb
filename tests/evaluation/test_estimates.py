import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from asc_kedro.cohort.records import Task
from asc_kedro.evaluation.estimates import classes_table, estimate, headlines
from asc_kedro.evaluation.patients import patients_table
from asc_kedro.evaluation.pooling import by_method, pool
from asc_kedro.evaluation.scored import Scored
from asc_kedro.evaluation.tables import metrics_table, predictions_table
from asc_kedro.report.figures.roc import GRID, mean_curve
from asc_kedro.report.performance import performance
from asc_kedro.report.summary import OF_ONE_CLASS, methods_table
from asc_kedro.report.tables import to_csv
from benchmarks.accuracy.simulation import DESIGNS, SIGNAL, run_study
from tests import recomputing
from tests.support import BINARY, make_cohort


def as_saved(table):
    return pd.read_csv(io.BytesIO(to_csv(table)))


def figures(results, method="final"):
    overall = headlines(estimate(results)[0])
    return overall[overall["method"] == method].set_index("metric")["value"].to_dict()


def fold(name, labels, scores, prevalence=0.5, patients=None):
    """Make one fold's scores of `final`."""
    patients = patients or [f"{name}{index}" for index in range(len(labels))]
    rows = make_cohort([(label,) for label in labels], patient=patients).rows.values()
    rows = [
        row.model_copy(update={"source": row.source.model_copy(update={"slide_id": f"{name}{i}"})})
        for i, row in enumerate(rows)
    ]
    cut, column = np.array([prevalence]), np.array(scores, float)[:, None]
    return Scored("final", name, 0, "test", rows, column, BINARY, cut, cut, np.ones(1))


@pytest.mark.parametrize("name", DESIGNS)
def test_scikit_learn_gets_the_headline_again_from_the_predictions(name):
    results = run_study(DESIGNS[name], SIGNAL, seed=1).results
    predictions = as_saved(predictions_table(results))
    for method in ("final", "ridge"):
        ours, theirs = figures(results, method), recomputing.headline(predictions, method)
        assert theirs.keys() - ours.keys() <= set(OF_ONE_CLASS)
        assert ours == pytest.approx({metric: theirs[metric] for metric in ours}, abs=1e-4)
    last = classes_table(results).query("method == 'final'").groupby("class").get_group("b")
    assert last.set_index("metric")["value"].to_dict() == pytest.approx(
        recomputing.class_figures(recomputing.cases_of(predictions), "b"), abs=1e-4
    )


@pytest.mark.parametrize("name", ["unequal sites", "leave-one-out"])
def test_the_area_under_the_drawn_curve_is_the_headline(name):
    results = run_study(DESIGNS[name], SIGNAL, seed=0).results
    curve = mean_curve(BINARY.outcomes(pool(by_method(results)["final"], "patient")), 1)
    assert np.trapezoid(curve, GRID) == pytest.approx(figures(results)["auc"], abs=0.003)


def test_a_small_site_weighs_by_its_patients():
    right = [fold(name, [0, 1] * 15, [0.1, 0.9] * 15) for name in "AB"]
    found = figures([*right, fold("C", [0, 1], [0.9, 0.1])])
    assert (found["sensitivity"], found["auc"]) == pytest.approx((30 / 31, 60 / 62))


def test_a_folds_prevalence_does_not_enter_the_auc():
    """Each site is of one class, so its model was fitted mostly on the other."""
    odds = np.exp(np.linspace(-0.5, 0.5, 10))
    sites = [
        fold(name, [label] * 10, share * odds / (share * odds + 1 - share), share)
        for name, label, share in [("A", 1, 0.2), ("B", 0, 0.8)]
    ]
    found = figures(sites)
    assert (found["auc"], found["ppv"]) == pytest.approx((0.5, 0.5), abs=0.051)


def test_the_headline_is_by_patient_only_where_labels_belong_to_known_patients():
    many = fold("A", [1] * 8 + [1, 0], [0.9] * 8 + [0.2, 0.1], patients=[*"aaaaaaaa", "b", "c"])
    assert figures([many])["sensitivity"] == 1 / 2
    mixed = fold("A", [1, 1, 0, 1], [0.9, 0.9, 0.1, 0.2], patients=[*"aaab"])
    assert figures([mixed])["sensitivity"] == pytest.approx(2 / 3)
    unknown = replace(many, patients_known=False)
    intervals = as_saved(estimate([unknown])[0])
    assert set(intervals["level"]) == {"slide"} and intervals["patients"].isna().all()
    assert as_saved(predictions_table([unknown]))["patient"].isna().all()


def test_each_patient_gets_one_call_however_often_tested():
    first = fold("A", [1, 1, 0], [0.5, 0.1, 0.1], 0.2, patients=[*"aab"])
    second = replace(first, scores=np.array([[0.4], [0.4], [0.3]]), thresholds=np.array([0.4]))
    table = patients_table([first, second])
    assert table[["patient", "slides", "label", "predicted"]].to_numpy().tolist() == [
        ["a", 2, "tumor", "tumor"],
        ["b", 1, "normal", "normal"],
    ]
    assert np.allclose(table[["score_tumor", "threshold_tumor"]], [[0.35, 0.3], [0.2, 0.3]])


def test_a_call_that_is_not_the_highest_score_has_its_reason_beside_it():
    table = predictions_table(run_study(DESIGNS["three classes"], SIGNAL, seed=0).results)
    scores, thresholds = (
        table.filter(regex=f"^{name}_").to_numpy() for name in ("score", "threshold")
    )
    called = table["predicted"].map("abc".index)
    assert (called != scores.argmax(1)).any() and (called == (scores / thresholds).argmax(1)).all()
    assert set(table["rule"]) == {"the class with the highest score / threshold"}


def test_two_classes_of_which_neither_is_positive_each_get_their_own_figures():
    binary = fold("A", [1] * 4 + [0] * 40, [0.9, 0.8, 0.7, 0.1] + [0.6] * 9 + [0.2] * 31)
    result = replace(
        binary,
        task=Task(kind="multiclass", classes=("IDC", "ILC")),
        rows=[r.model_copy(update={"target": (1 - r.target[0], r.target[0])}) for r in binary.rows],
        scores=np.hstack([1 - binary.scores, binary.scores]),
        **dict.fromkeys(("thresholds", "baselines", "spreads"), np.full(2, 0.5)),
    )
    (intervals, differences), classes = estimate([result]), classes_table([result])
    assert classes.query("metric == 'ppv'")["value"].tolist() == pytest.approx([31 / 32, 3 / 12])
    assert {*intervals["metric"], *metrics_table([result])["metric"]}.isdisjoint(OF_ONE_CLASS)
    shown = performance([result], intervals, differences, classes)
    assert shown.auc_name == "Mean AUC" and "Sensitivity" not in [row[0] for row in shown.metrics]
    assert "Mean F1" in methods_table(result.task, intervals, differences)[0]
