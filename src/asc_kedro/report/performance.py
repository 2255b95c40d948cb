"""The final model's performance, as a study's report and an external validation both show it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from asc_kedro.cohort.records import Task
from asc_kedro.evaluation.pooling import case_of, inflation, levels, pool
from asc_kedro.evaluation.scored import Scored
from asc_kedro.report.figures.calibration import calibration_figure
from asc_kedro.report.figures.roc import final_roc_figure, roc_figure
from asc_kedro.report.sections import Section, sections
from asc_kedro.report.summary import Table, class_figures, metric_name, with_interval
from asc_kedro.scoring.records import FINAL
from asc_kedro.stats.cases import Cases

OF_SCORES = ("auc", "auprc", "calibration_slope", "calibration_intercept")
SMALLEST_SITE = 5
"""A site with fewer cases has no row of its own, since its figures would be chance."""

Found = dict[tuple[str, str, str], dict[str, Any]]
"""Rows of the intervals by level, site and metric."""


@dataclass(frozen=True)
class Performance:
    auc: dict[str, Any] | None
    auc_name: str
    level: str
    """What the headline counts: `patient` or `slide`."""
    slides: int
    patients: int | None
    missing: list[str]
    """The classes that no case, or every case, has."""
    one_sided_folds: int
    """The number of folds that lack some other class."""
    repeated: bool
    """Whether some case was tested more than once."""
    inflation: float
    rule: str
    thresholds: dict[str, str]
    metrics: Table
    class_calls: Table
    class_scores: Table
    sites: Table
    figures: dict[str, bytes]
    sections: list[Section]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables behind the sections, by their files' stems."""
        return {name: table for section in self.sections for name, table in section.files.items()}


def performance(
    results: Sequence[Scored],
    intervals: pd.DataFrame,
    differences: pd.DataFrame,
    classes: pd.DataFrame,
) -> Performance:
    finals = [result for result in results if result.method == FINAL]
    task, shown = finals[0].task, levels(finals)
    level, cases = shown[0], pool(finals, shown[0])
    rows = intervals[intervals["method"] == FINAL].to_dict("records")
    found = {(row["level"], row["site"], row["metric"]): row for row in rows}
    slides = len({row.slide_id for result in finals for row in result.rows})
    patients = int(cases.patients.max()) + 1
    outcomes, more = task.outcomes(cases), sections(results, intervals, differences)
    truth = outcomes.truth if outcomes else np.zeros((len(cases.folds), 0), bool)
    present = np.ptp(1 * truth, axis=0) > 0
    counts = [f"{level.title()}s", *(str(len(set(cases.cases[flags]))) for flags in truth.T)]
    spans = map(_span, np.transpose([result.thresholds for result in finals]))
    figures = {name: svg for section in more for name, svg in section.figures.items()}
    if task.has_classes:
        figures["roc"] = roc_figure(list(results), level)
        figures["roc_final"] = final_roc_figure(finals, level)
    if outcomes:
        figures["calibration"] = calibration_figure(outcomes, task)
    return Performance(
        auc=found.get((level, "", task.headline)),
        auc_name=metric_name(task.headline, task),
        level=level,
        slides=slides,
        patients=patients if finals[0].patients_known else None,
        missing=[name for name, both in zip(task.classes, present, strict=True) if not both],
        one_sided_folds=sum(
            not np.ptp(1 * truth[cases.folds == fold][:, present], axis=0).all()
            for fold in range(len(finals))
        ),
        repeated=bool(cases.passes.any()),
        inflation=inflation(finals),
        rule=task.rule,
        thresholds=dict(zip(task.outputs, spans, strict=True)) if task.has_classes else {},
        metrics=_metrics_table(found, task, shown if patients < slides else shown[:1], cases),
        class_calls=[
            [row[0], count, *row[1:]]
            for row, count in zip(class_figures(classes), counts, strict=True)
        ],
        class_scores=class_figures(classes, OF_SCORES),
        sites=_sites_table(finals, found, level),
        figures=figures,
        sections=more,
    )


def _span(values: Sequence[float]) -> str:
    low, high = f"{min(values):.3f}", f"{max(values):.3f}"
    return low if low == high else f"{low} to {high} over the folds"


def _metrics_table(found: Found, task: Task, shown: Sequence[str], cases: Cases) -> Table:
    facts = task.facts(cases)
    rows = [
        [
            metric_name(metric, task),
            *(with_interval(found.get((level, "", metric))) for level in shown),
            words.meaning.format(**facts),
        ]
        for metric, words in task.metrics.items()
        if words.meaning
    ]
    return [["", *(f"By {level} (95% CI)" for level in shown), ""], *rows]


def _sites_table(finals: Sequence[Scored], found: Found, level: str) -> Table:
    task = finals[0].task
    metrics = (task.headline, *task.site_metrics)
    cases: dict[str, set[str]] = {}
    for row in (row for result in finals for row in result.rows):
        if row.site:
            cases.setdefault(row.site, set()).add(case_of(row, level))
    small = [len(members) for members in cases.values() if len(members) < SMALLEST_SITE]
    rows = [
        [
            site,
            str(len(cases[site])),
            *(with_interval(found.get((level, site, m))) for m in metrics),
        ]
        for site in sorted(cases, key=lambda site: (-len(cases[site]), site))
    ]
    if len(small) > 1:
        name = f"{len(small)} sites with fewer than {SMALLEST_SITE} each"
        rows[-len(small) :] = [[name, str(sum(small)), *["n/a"] * len(metrics)]]
    return [["Site", f"{level.title()}s", *(metric_name(m, task) for m in metrics)], *rows]
