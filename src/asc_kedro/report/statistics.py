"""Each method's estimate with its interval, and the differences between methods."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from asc_kedro.cohort.records import groups
from asc_kedro.report.predictions import Scored
from asc_kedro.runtime.arrays import Floats
from asc_kedro.scoring.records import FINAL
from asc_kedro.stats.intervals import Resampling, mean_defined, percentile_interval, share_interval
from asc_kedro.stats.metrics import macro_auc

INTERVALS = ["method", "level", "site", "metric", "value", "low", "high", "patients"]
DIFFERENCES = ["method", "other", "metric", "value", "low", "high"]


def reported(results: Sequence[Scored]) -> list[Scored]:
    """Keep the labelled test slides' scores; if there are none, the check slides'."""
    labelled = [
        own for result in results if (own := result.only(lambda row: bool(row.target))).rows
    ]
    split = "test" if any(result.split == "test" for result in labelled) else "val"
    return [result for result in labelled if result.split == split]


def estimate(results: Sequence[Scored]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the intervals and the paired differences in AUC, from `reported` results.

    Every method gets its AUC. `final` gets every metric, also by patient and by site.
    """
    resampling = Resampling(row.patient for result in results for row in result.rows)
    by_method = defaultdict(list)
    for result in results:
        by_method[result.method].append(result)
    rows = []
    aucs: dict[str, Floats] = {}
    for method, own in by_method.items():
        for level, site, part in _views(own) if method == FINAL else [("slide", "", own)]:
            samples = _resample(part, resampling, everything=method == FINAL)
            patients, rarest = _count(part)
            rows += [
                (method, level, site, name, *share_interval(values, rarest), patients)
                for name, values in samples.items()
                if not np.isnan(values[0])
            ]
            aucs.setdefault(method, samples["auc"])
    differences = [
        (first, second, "auc", *percentile_interval(aucs[first] - aucs[second]))
        for second, first in combinations(aucs, 2)
        if not np.isnan(aucs[first][0])
    ]
    return pd.DataFrame(rows, columns=INTERVALS), pd.DataFrame(differences, columns=DIFFERENCES)


def overall_aucs(intervals: pd.DataFrame) -> pd.DataFrame:
    """Keep each method's AUC by slide, over all sites."""
    return intervals.query("level == 'slide' and site == '' and metric == 'auc'")


def pooled(results: Sequence[Scored]) -> Scored:
    """Join folds into one set of scores, with each fold's own decisions."""
    return replace(
        results[0],
        rows=[row for result in results for row in result.rows],
        scores=np.concatenate([result.scores for result in results]),
        thresholds=np.concatenate(
            [np.broadcast_to(each.thresholds, each.scores.shape) for each in results]
        ),
    )


def _views(results: list[Scored]) -> Iterator[tuple[str, str, list[Scored]]]:
    yield "slide", "", results
    yield "patient", "", [_by_patient(result) for result in results]
    # A fold holds too few slides of one site, so sites are measured on all folds together.
    together = pooled(results)
    for site in sorted({row.site for row in together.rows if row.site}):
        yield "slide", site, [together.only(lambda row, site=site: row.site == site)]  # type: ignore[misc]


def _by_patient(result: Scored) -> Scored:
    """Average each patient's slides. A patient whose slides differ in label counts once for each."""
    place = {row.slide_id: index for index, row in enumerate(result.rows)}
    alike = groups(result.rows, lambda row: (row.patient, row.target))
    scores = [result.scores[[place[row.slide_id] for row in own]].mean(0) for own in alike]
    return replace(result, rows=[own[0] for own in alike], scores=np.array(scores))


def _resample(results: list[Scored], resampling: Resampling, everything: bool) -> dict[str, Floats]:
    samples = defaultdict(list)
    for result in results:
        weights = resampling.weights([row.patient for row in result.rows])
        measured = (
            result.measure(weights)
            if everything
            else {"auc": macro_auc(*result.labelled(), weights)}
        )
        for name, values in measured.items():
            samples[name].append(values)
    return {name: mean_defined(values) for name, values in samples.items()}


def _count(results: list[Scored]) -> tuple[int, int]:
    """Count the patients, and those on the smallest side of any output."""
    units = {(row.patient, row.target) for result in results for row in result.rows}
    targets = np.array([target for _, target in units])
    sides = np.concatenate([targets.sum(0), (1 - targets).sum(0)])
    return len({patient for patient, _ in units}), int(sides[sides > 0].min())
