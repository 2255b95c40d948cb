"""The final model's performance, as a study's report and an external validation both show it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from asc_kedro.report.figures.calibration import calibration_figure
from asc_kedro.report.figures.roc import roc_figure
from asc_kedro.report.predictions import Scored
from asc_kedro.report.statistics import pooled
from asc_kedro.scoring.records import FINAL

METRICS = {
    "auc": ("AUC", "How often a positive slide outscores a negative one. 0.5 is chance."),
    "sensitivity": ("Sensitivity", "The share of positive slides that are called positive."),
    "specificity": ("Specificity", "The share of negative slides that are called negative."),
    "ppv": ("PPV", "The share of positive calls that are right, at this cohort's prevalence."),
    "npv": ("NPV", "The share of negative calls that are right, at this cohort's prevalence."),
    "accuracy": ("Accuracy", "The share of all calls that are right."),
    "auprc": ("AUPRC", "The area under the precision-recall curve."),
    "brier": ("Brier score", "The mean squared error of the probabilities. Lower is better."),
}


@dataclass(frozen=True)
class Performance:
    """Tables are rows of text, the header first."""

    auc: dict[str, Any] | None
    slides: int
    patients: int
    undefined: list[str]
    """The folds in which AUC is not defined."""
    metrics: list[list[str]]
    sites: list[list[str]]
    figures: dict[str, bytes]


def performance(results: Sequence[Scored], intervals: pd.DataFrame) -> Performance:
    finals = [result for result in results if result.method == FINAL]
    own = intervals[intervals["method"] == FINAL].to_dict("records")
    found = {(row["level"], row["site"], row["metric"]): row for row in own}
    rows = pooled(finals).rows
    slides, patients = (len({getattr(row, key) for row in rows}) for key in ("slide_id", "patient"))
    levels = ["slide", "patient"] if patients < slides else ["slide"]
    sites = {row["site"]: row["patients"] for row in own if row["site"]}
    by_site = ("auc", "sensitivity", "specificity")
    return Performance(
        auc=found.get(("slide", "", "auc")),
        slides=slides,
        patients=patients,
        undefined=[result.fold for result in finals if pd.isna(result.measure()["auc"][0])],
        metrics=[
            ["", *(f"By {level} (95% CI)" for level in levels), ""],
            *(
                [name, *(with_interval(found.get((level, "", key))) for level in levels), meaning]
                for key, (name, meaning) in METRICS.items()
            ),
        ],
        sites=[
            ["Site", "Patients", *(METRICS[key][0] for key in by_site)],
            *(
                [
                    site,
                    str(count),
                    *(with_interval(found.get(("slide", site, key))) for key in by_site),
                ]
                for site, count in sites.items()
            ),
        ],
        figures={
            "roc": roc_figure(list(results)),
            "calibration": calibration_figure(pooled(finals)),
        },
    )


def with_interval(row: dict[str, Any] | None, sign: str = "") -> str:
    if not row:
        return "n/a"
    return "{:{sign}.3f} ({:{sign}.2f} to {:{sign}.2f})".format(
        row["value"], row["low"], row["high"], sign=sign
    )
