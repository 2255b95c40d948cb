"""The tables that describe the cohort and compare methods. Each is rows of text, the header first."""

from collections import Counter

import pandas as pd

from asc_kedro.cohort.records import Cohort, Folds
from asc_kedro.report.performance import with_interval
from asc_kedro.report.statistics import overall_aucs
from asc_kedro.scoring.records import FINAL

SHOWN = {"accuracy": "Accuracy", "f1": "F1", "tile_auc": "Tile AUC"}


def methods_table(
    metrics: pd.DataFrame, intervals: pd.DataFrame, differences: pd.DataFrame
) -> list[list[str]]:
    """Give each method's mean over folds and seeds, and that mean's standard deviation over seeds."""
    rows = metrics[metrics["split"] == reported_split(metrics)]
    by_seed = rows.groupby(["method", "metric", "seed"], sort=False)["value"].mean()
    summary = by_seed.groupby(["method", "metric"]).agg(["mean", "std"]).to_dict("index")
    aucs = overall_aucs(intervals).set_index("method").to_dict("index")
    gains = differences[differences["method"] == FINAL].set_index("other").to_dict("index")
    shown = [name for name in SHOWN if name in set(rows["metric"])]

    def number(method: str, metric: str, column: str = "mean") -> str:
        value = summary.get((method, metric), {}).get(column)
        return "" if pd.isna(value) else f"{value:.3f}"

    methods = sorted(by_seed.index.unique("method"), key=lambda method: method != FINAL)
    return [
        [
            "Method",
            "AUC (95% CI)",
            "SD over seeds",
            "final's gain (95% CI)",
            *(SHOWN[name] for name in shown),
        ],
        *(
            [
                method,
                with_interval(aucs.get(method)),
                number(method, "auc", "std"),
                with_interval(gains[method], "+") if method in gains else "",
                *(number(method, name) for name in shown),
            ]
            for method in methods
        ),
    ]


def reported_split(metrics: pd.DataFrame) -> str:
    """Report on test slides if any is labelled, and otherwise on the check slides."""
    return "test" if (metrics["split"] == "test").any() else "val"


def cohort_table(cohort: Cohort, folds: Folds) -> list[list[str]]:
    """Count each class's slides and patients, and its slides on each side of the first fold."""
    first, used = folds.folds[0], {slide for fold in folds.folds for slide in fold.slides}
    names = {
        s: cohort.task.name(r.target) if r.target else "unlabelled"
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
    rows = [["Class", "Slides", "Patients", *(side + where for side in counts)]]
    for name, slides in sorted(Counter(names.values()).items()):
        patients = {cohort.rows[slide].patient for slide, own in names.items() if own == name}
        rows.append(
            [name, *map(str, [slides, len(patients), *(own[name] for own in counts.values())])]
        )
    return rows
