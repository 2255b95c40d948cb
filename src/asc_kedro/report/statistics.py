"""Each method's estimates with their intervals, and the differences between methods."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from asc_kedro.report.pooling import by_method, inflation, levels, pool
from asc_kedro.report.predictions import Scored
from asc_kedro.scoring.records import FINAL
from asc_kedro.stats.intervals import Estimate
from asc_kedro.stats.outcomes import Outcomes

BOUNDED = ["metric", "value", "low", "high"]
INTERVALS = ["method", "level", "site", *BOUNDED, "patients"]


def reported(results: Sequence[Scored]) -> list[Scored]:
    """Keep the labelled test slides' scores; if there are none, the check slides'."""
    labelled = [known for result in results if (known := result.labelled()).rows]
    split = "test" if any(result.split == "test" for result in labelled) else "val"
    return [result for result in labelled if result.split == split]


def estimate(results: Sequence[Scored]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the intervals, and the paired differences in the headline's AUC, of `reported` results.

    Every method is measured at every level, and `final` also at each site.
    """
    rows, aucs, shown = [], dict[str, Estimate](), levels(results)
    for method, fits in by_method(results).items():
        for site, part in _sites(fits) if method == FINAL else [("", fits)]:
            widening = inflation(part)
            for level, metrics, patients in _by_level(part, shown):
                rows += [
                    (method, level, site, *row, patients) for row in _bounded(metrics, widening)
                ]
                aucs.setdefault(method, metrics["auc"])
    widening = inflation(results)
    differences = [
        (first, second, *row)
        for second, first in combinations(aucs, 2)
        for row in _bounded({"auc": aucs[first].minus(aucs[second])}, widening)
    ]
    return (
        pd.DataFrame(rows, columns=INTERVALS).astype({"patients": "Int64"}),
        pd.DataFrame(differences, columns=["method", "other", *BOUNDED]),
    )


def classes_table(results: Sequence[Scored]) -> pd.DataFrame:
    """Measure each class against the rest, at the headline's level."""
    rows, task, widening = [], results[0].task, inflation(results)
    for method, fits in by_method(results).items():
        outcomes = pool(fits, levels(fits)[0])
        for column, name in enumerate(task.classes):
            rows += [(method, name, *row) for row in _bounded(_measure(outcomes, column), widening)]
    return pd.DataFrame(rows, columns=["method", "class", *BOUNDED])


def headlines(intervals: pd.DataFrame) -> pd.DataFrame:
    """Keep each method's metrics over all sites: by patient where it has those, else by slide."""
    overall = intervals[intervals["site"] == ""]
    by_patient = overall["level"] == "patient"
    return overall[by_patient | ~overall["method"].isin(overall["method"][by_patient])]


def overall_aucs(intervals: pd.DataFrame) -> pd.DataFrame:
    return headlines(intervals).query("metric == 'auc'")


def tested_aucs(results: Iterable[Scored]) -> pd.DataFrame:
    """Give each method's headline AUC on the labelled test slides. There may be none."""
    tests = reported([result for result in results if result.split == "test"])
    return overall_aucs(estimate(tests)[0] if tests else pd.DataFrame(columns=INTERVALS))


def auc_curve(results: Mapping[int, Iterable[Scored]]) -> pd.DataFrame:
    """Give `tested_aucs` at each number of slides."""
    rows = [
        (auc["method"], slides, auc["value"], auc["low"], auc["high"])
        for slides in sorted(results)
        for auc in tested_aucs(results[slides]).to_dict("records")
    ]
    return pd.DataFrame(rows, columns=["method", "slides", "auc", "low", "high"])


def _sites(fits: list[Scored]) -> Iterator[tuple[str, list[Scored]]]:
    yield "", fits
    for site in sorted({row.site for fit in fits for row in fit.rows if row.site}):
        parts = (fit.only(lambda row, site=site: row.site == site) for fit in fits)  # type: ignore[misc]
        yield site, [part for part in parts if part.rows]


def _by_level(
    fits: list[Scored], shown: tuple[str, ...]
) -> Iterator[tuple[str, dict[str, Estimate], int | None]]:
    """Yield each level with its metrics, and the number of patients if they are known."""
    task, rows = fits[0].task, [row for fit in fits for row in fit.rows]
    patients, slides = len({row.patient for row in rows}), len({row.slide_id for row in rows})
    metrics: dict[str, Estimate] = {}
    for level in shown:
        if not metrics or patients < slides:
            outcomes = pool(fits, level)
            by_output = [_measure(outcomes, task.classes.index(name)) for name in task.outputs]
            metrics = outcomes.summary(by_output, task.kind)
        yield level, metrics, patients if fits[0].patients_known else None


def _measure(outcomes: Outcomes, column: int) -> dict[str, Estimate]:
    return outcomes.measure(column) | outcomes.calibration(column)


def _bounded(
    metrics: dict[str, Estimate], widening: float
) -> list[tuple[str, float, float, float]]:
    return [
        (name, *metric.interval(widening))
        for name, metric in metrics.items()
        if not np.isnan(metric.value)
    ]
