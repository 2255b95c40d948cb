"""Each method's estimates with their intervals, and the differences between methods."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from asc_kedro.evaluation.pooling import by_method, inflation, levels, pool
from asc_kedro.evaluation.scored import Scored, reported
from asc_kedro.scoring.records import FINAL
from asc_kedro.stats.intervals import Estimate
from asc_kedro.tasks import TASKS

BOUNDED = ["metric", "value", "low", "high"]
INTERVALS = ["method", "level", "site", *BOUNDED, "patients"]


def estimate(results: Sequence[Scored]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the intervals, and the paired differences in the headline, of `reported` results.

    Every method is measured at every level, and `final` also at each site.
    """
    rows, firsts, shown = [], dict[str, Estimate](), levels(results)
    headline = results[0].task.headline
    for method, fits in by_method(results).items():
        for site, part in _sites(fits) if method == FINAL else [("", fits)]:
            widening = inflation(part)
            for level, metrics, patients in _by_level(part, shown):
                rows += [
                    (method, level, site, *row, patients) for row in _bounded(metrics, widening)
                ]
                firsts.setdefault(method, metrics[headline])
    widening = inflation(results)
    differences = [
        (first, second, *row)
        for second, first in combinations(firsts, 2)
        for row in _bounded({headline: firsts[first].minus(firsts[second])}, widening)
    ]
    return (
        pd.DataFrame(rows, columns=INTERVALS).astype({"patients": "Int64"}),
        pd.DataFrame(differences, columns=["method", "other", *BOUNDED]),
    )


def classes_table(results: Sequence[Scored]) -> pd.DataFrame:
    """Measure each class against the rest, at the headline's level."""
    rows, task, widening = [], results[0].task, inflation(results)
    for method, fits in by_method(results).items():
        for name, metrics in task.measure_classes(pool(fits, levels(fits)[0])).items():
            rows += [(method, name, *row) for row in _bounded(metrics, widening)]
    return pd.DataFrame(rows, columns=["method", "class", *BOUNDED])


def headlines(intervals: pd.DataFrame) -> pd.DataFrame:
    """Keep each method's metrics over all sites: by patient where it has those, else by slide."""
    overall = intervals[intervals["site"] == ""]
    by_patient = overall["level"] == "patient"
    return overall[by_patient | ~overall["method"].isin(overall["method"][by_patient])]


def main_figures(intervals: pd.DataFrame) -> pd.DataFrame:
    """Keep each method's row of the metric on which methods are compared, such as the AUC."""
    overall = headlines(intervals)
    rows = overall[overall["metric"].isin({task.headline for task in TASKS.values()})]
    return rows.drop_duplicates("method")


def tested_figures(results: Iterable[Scored]) -> pd.DataFrame:
    """Give `main_figures` on the labelled test slides. There may be none."""
    tests = reported([result for result in results if result.split == "test"])
    return main_figures(estimate(tests)[0] if tests else pd.DataFrame(columns=INTERVALS))


def learning_curve(results: Mapping[int, Iterable[Scored]], metric: str = "auc") -> pd.DataFrame:
    """Give `tested_figures` at each number of slides, in a column named `metric`."""
    rows = [
        (row["method"], slides, row["value"], row["low"], row["high"])
        for slides in sorted(results)
        for row in tested_figures(results[slides]).to_dict("records")
    ]
    return pd.DataFrame(rows, columns=["method", "slides", metric, "low", "high"])


def seed_deviations(results: Sequence[Scored]) -> dict[str, float]:
    """Give the standard deviation of the headline, for each method that has several seeds."""
    task, level, deviations = results[0].task, levels(results)[0], {}
    for method, fits in by_method(results).items():
        if len(seeds := {fit.seed for fit in fits}) > 1:
            pools = (pool([fit for fit in fits if fit.seed == seed], level) for seed in seeds)
            values = [
                task.measure(cases, calibration=False)[task.headline].value for cases in pools
            ]
            deviations[method] = float(np.std(values, ddof=1))
    return {method: value for method, value in deviations.items() if not np.isnan(value)}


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
            metrics = task.measure(pool(fits, level))
        yield level, metrics, patients if fits[0].patients_known else None


def _bounded(
    metrics: dict[str, Estimate], widening: float
) -> list[tuple[str, float, float, float]]:
    return [
        (name, *metric.interval(widening))
        for name, metric in metrics.items()
        if not np.isnan(metric.value)
    ]
