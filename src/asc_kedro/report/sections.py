"""The sections that only some studies have: survival, regression, covariates and several encoders."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from asc_kedro.evaluation.estimates import main_figures
from asc_kedro.evaluation.pooling import by_method, inflation, levels, pool
from asc_kedro.evaluation.scored import Scored
from asc_kedro.evaluation.subgroups import FEWEST_CASES, subgroups_table
from asc_kedro.evaluation.survival import HAZARD_RATIOS, Patients, survival_table
from asc_kedro.report.figures.scatter import scatter_figure
from asc_kedro.report.figures.survival import horizon_figure, kaplan_meier_figure
from asc_kedro.report.several import ENCODERS_COMPARED, encoder_differences
from asc_kedro.report.summary import Table, metric_name, with_interval
from asc_kedro.scoring.records import CLINICAL, FINAL, SLIDES
from asc_kedro.tasks import Regression, Survival
from asc_kedro.tasks.regression import COVERAGE


@dataclass(frozen=True)
class Section:
    """`figures` are SVG, and `files` the tables behind the section, both by their files' stems."""

    title: str
    text: str
    table: Table = field(default_factory=list)
    figures: dict[str, bytes] = field(default_factory=dict)
    files: dict[str, pd.DataFrame] = field(default_factory=dict)


def sections(
    results: Sequence[Scored], intervals: pd.DataFrame, differences: pd.DataFrame
) -> list[Section]:
    task, methods, found = results[0].task, by_method(results), []
    if table := encoder_differences(task, intervals, differences):
        found.append(Section("The encoders compared", ENCODERS_COMPARED, table))
    if CLINICAL in methods:
        found.append(_added_value(results, intervals, differences))
    if isinstance(task, Survival):
        found += _survival(results, task)
    if isinstance(task, Regression):
        found.append(_regression(methods[FINAL], task))
    if CLINICAL in methods and (subgroups := _subgroups(results)):
        found.append(subgroups)
    return found


def _added_value(
    results: Sequence[Scored], intervals: pd.DataFrame, differences: pd.DataFrame
) -> Section:
    task = results[0].task
    values = main_figures(intervals).set_index("method").to_dict("index")
    gains = differences[differences["method"] == FINAL].set_index("other").to_dict("index")
    names = ", ".join(
        dict.fromkeys(name for fit in results for row in fit.rows for name in row.covariates)
    )
    uses = {CLINICAL: names, SLIDES: "the slides", FINAL: "both"}
    rows = [
        [
            method,
            used,
            with_interval(values.get(method)),
            "" if method == FINAL else with_interval(gains.get(method), "+"),
        ]
        for method, used in uses.items()
    ]
    header = [
        "Method",
        "Uses",
        f"{metric_name(task.headline, task)} (95% CI)",
        "final's gain (95% CI)",
    ]
    return Section("Do the slides add anything?", _verdict(gains.get(CLINICAL)), [header, *rows])


def _verdict(gain: Mapping[str, Any] | None) -> str:
    if gain and gain["low"] > 0:
        return "Yes. With the slides, the model does better than with the covariates alone."
    if gain and gain["high"] < 0:
        return "No. The covariates alone do better than the model with the slides."
    return "This cohort does not show it: the gain over the covariates alone may be 0."


def _survival(results: Sequence[Scored], task: Survival) -> list[Section]:
    patients, table = Patients.of(by_method(results)[FINAL]), survival_table(results)
    compared = dict(
        zip(HAZARD_RATIOS, ("high against low risk", "for each SD of the risk"), strict=True)
    )
    rows = [
        [
            row["method"],
            compared[row["test"]] + ", adjusted for the covariates" * row["adjusted"],
            "{value:.2f} ({low:.2f} to {high:.2f})".format(**row),
            _p(row["p"]),
        ]
        for row in table[table["test"].isin(HAZARD_RATIOS)].to_dict("records")
    ]
    tests = table[(table["method"] == FINAL) & (table["test"] == "log_rank")]["p"]
    text = (
        f"{patients.events.sum():,} of {len(patients.events):,} patients had the event. A patient is at "
        "high risk from the median risk in validation on, so no test patient moved the cut. "
        + "".join(f"Log-rank test: p {'' if p < 0.001 else '= '}{_p(p)}. " for p in tests)
        + "Intervals and p-values allow for cross-validation. " * (inflation(results) > 1.05)
        + "Ticks mark censored patients."
    )
    return [
        Section(
            "Risk groups",
            text,
            [["Method", "Compared", "Hazard ratio (95% CI)", "p"], *rows] if rows else [],
            {"kaplan_meier": kaplan_meier_figure(patients)},
            {"survival": table},
        ),
        Section(
            f"Survival at time {task.horizon:g}",
            "Patients are grouped by their predicted chance of no event until then, and each group's "
            "Kaplan-Meier estimate is set against it. On the dashed line, the predictions hold.",
            figures={"calibration": horizon_figure(patients, task.horizon)},
        ),
    ]


def _p(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def _regression(finals: Sequence[Scored], task: Regression) -> Section:
    cases = pool(finals, level := levels(finals)[0])
    text = (
        f"One point a {level}. On the dashed line, the prediction equals the label. Each prediction's "
        f"{COVERAGE:.0%} interval is as wide as the errors in validation require: on average "
        f"± {cases.thresholds[:, 2].mean():.3g}."
    )
    return Section("Predictions and labels", text, figures={"scatter": scatter_figure(cases, task)})


def _subgroups(results: Sequence[Scored]) -> Section | None:
    table, task, methods = subgroups_table(results), results[0].task, (CLINICAL, SLIDES, FINAL)
    if table.empty:
        return None
    rows = []
    for (covariate, group), part in table.groupby(["covariate", "group"], sort=False):
        found = part.set_index("method").to_dict("index")
        values = (with_interval(found.get(method)) for method in methods)
        rows.append([f"{covariate}: {group}", str(part["cases"].iloc[0]), *values])
    text = (
        f"{metric_name(task.headline, task)} (95% CI) within each subgroup of at least {FEWEST_CASES}. "
        "Among many subgroups, some differ by chance."
    )
    header = ["Subgroup", f"{levels(results)[0].title()}s", *methods]
    return Section("By subgroup", text, [header, *rows], files={"subgroups": table})
