"""The headline within each subgroup of a covariate."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from asc_kedro.cohort.records import Row
from asc_kedro.evaluation.pooling import by_method, case_of, inflation, levels, pool
from asc_kedro.evaluation.scored import Scored
from asc_kedro.scoring.records import CLINICAL, FINAL, SLIDES

COLUMNS = ["covariate", "group", "method", "metric", "value", "low", "high", "cases"]
FEWEST_CASES = 10
UNKNOWN = "unknown"


def subgroups_table(results: Sequence[Scored]) -> pd.DataFrame:
    """Measure `clinical`, `slides` and `final` in each category, and on each side of a number's median."""
    task, level, widening = results[0].task, levels(results)[0], inflation(results)
    methods = by_method(result for result in results if result.method in (CLINICAL, SLIDES, FINAL))
    slides = list({row.slide_id: row for fit in methods[FINAL] for row in fit.rows}.values())
    rows = []
    for covariate, group, members in _subgroups(slides):
        count = len({case_of(row, level) for row in members})
        if count < FEWEST_CASES:
            continue
        is_member = partial(_is_among, {row.slide_id for row in members})
        for method, fits in methods.items():
            parts = [part for fit in fits if (part := fit.only(is_member)).rows]
            metric = task.measure(pool(parts, level), calibration=False)[task.headline]
            if not np.isnan(metric.value):
                rows.append(
                    (covariate, group, method, task.headline, *metric.interval(widening), count)
                )
    return pd.DataFrame(rows, columns=COLUMNS)


def _is_among(slides: set[str], row: Row) -> bool:
    return row.slide_id in slides


def _subgroups(slides: list[Row]) -> Iterator[tuple[str, str, list[Row]]]:
    for name in dict.fromkeys(name for row in slides for name in row.covariates):
        column = pd.Series([row.covariates.get(name) for row in slides])
        if pd.api.types.is_numeric_dtype(column):
            # A median that is also the highest value would leave nobody above it.
            cut = min(column.median(), column[column < column.max()].max())
            sides = {f"up to {cut:g}": column <= cut, f"above {cut:g}": column > cut}
        else:
            sides = {value: column == value for value in sorted(column.dropna().unique())}
        for group, members in (*sides.items(), (UNKNOWN, column.isna())):
            yield name, group, [slides[place] for place in np.flatnonzero(members)]
