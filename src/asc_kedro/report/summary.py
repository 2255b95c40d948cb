"""The tables that describe the cohort, its classes and the methods, for pages and the terminal."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from asc_kedro.cohort.records import Cohort, Folds
from asc_kedro.evaluation.estimates import headlines
from asc_kedro.scoring.records import CLINICAL, FINAL, SLIDES, split_encoder
from asc_kedro.tasks import Task
from asc_kedro.tasks.classes import METRICS

Table = list[list[str]]
"""Rows of text, the header first."""

BLEND_PHRASES = {
    FINAL: "the blend that is saved and reported",
    CLINICAL: "the clinical columns alone",
    SLIDES: "the blend without the clinical columns",
}
"""Every other method brings its own."""

OF_CALLS = ("sensitivity", "specificity", "ppv", "npv")
OF_ONE_CLASS = (*OF_CALLS, "calibration_intercept")
"""The metrics that are never averaged over classes."""


def metric_name(metric: str, task: Task | None = None) -> str:
    """Name a task's metric or, without a task, one class's."""
    name = (task.metrics if task else METRICS)[metric].name
    return name[0].upper() + name[1:]


def with_interval(row: Mapping[str, Any] | None, sign: str = "") -> str:
    if not row:
        return "n/a"
    return "{:{sign}z.3f} ({:{sign}z.2f} to {:{sign}z.2f})".format(
        row["value"], row["low"], row["high"], sign=sign
    )


def class_figures(classes: pd.DataFrame, metrics: Sequence[str] = OF_CALLS) -> Table:
    """Give `final`'s figures for each class against the rest."""
    found = classes[classes["method"] == FINAL].set_index(["class", "metric"]).to_dict("index")
    rows = [
        [name, *(with_interval(found.get((name, m))) for m in metrics)]
        for name in classes["class"].unique()
    ]
    return [["Class", *map(metric_name, metrics)], *rows]


def methods_table(
    task: Task,
    intervals: pd.DataFrame,
    differences: pd.DataFrame,
    more: Mapping[str, Mapping[str, float]] | None = None,
) -> Table:
    """Give each method's headline figures. `more` holds further columns, by title and method."""
    overall = headlines(intervals)
    found = overall.set_index(["method", "metric"]).to_dict("index")
    gains = differences[differences["method"] == FINAL].set_index("other").to_dict("index")
    columns = {
        metric_name(metric, task): overall[overall["metric"] == metric].set_index("method")["value"]
        for metric in task.side_metrics
    } | dict(more or {})
    columns = {title: values for title, values in columns.items() if len(values)}
    rows = [
        [
            method,
            with_interval(found.get((method, task.headline))),
            with_interval(gains[method], "+") if method in gains else "",
            *(f"{values[method]:.3f}" if method in values else "" for values in columns.values()),
        ]
        for method in sorted(overall["method"].unique(), key=_place)
    ]
    header = [
        "Method",
        f"{metric_name(task.headline, task)} (95% CI)",
        "final's gain (95% CI)",
        *columns,
    ]
    return [header, *rows]


def _place(method: str) -> tuple[bool, bool]:
    """Put the final model first, and then each of several encoders' own."""
    return method != FINAL, split_encoder(method)[0] != FINAL


def reported_split(metrics: pd.DataFrame) -> str:
    """Report on test slides if any is labelled, and otherwise on the check slides."""
    return "test" if (metrics["split"] == "test").any() else "val"


def cohort_table(cohort: Cohort, folds: Folds) -> Table:
    """Count each class's slides and patients, and its slides on each side of the first fold."""
    first, used = folds.folds[0], {slide for fold in folds.folds for slide in fold.slides}
    names = {
        s: cohort.task.group(r.target) if r.target else "unlabelled"
        for s, r in cohort.rows.items()
        if s in used
    }
    sides = {
        "Train": first.train,
        "Validate": set(first.check) - set(first.train),
        "Test": first.test,
    }
    counts = {
        side: Counter(names[slide] for slide in slides) for side, slides in sides.items() if slides
    }
    where = f" (fold {first.name})" if len(folds.folds) > 1 else ""
    kind = "Class" if cohort.task.classes else "Group"
    rows = [[kind, "Slides", "Patients", *(side + where for side in counts)]]
    for name, slides in sorted(Counter(names.values()).items()):
        patients = {cohort.rows[slide].patient for slide, own in names.items() if own == name}
        rows.append(
            [name, *map(str, [slides, len(patients), *(own[name] for own in counts.values())])]
        )
    return rows if cohort.patients_known else [row[:2] + row[3:] for row in rows]
