"""The tables with a row for each fit's slides, and for each fit's metrics."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from asc_kedro.evaluation.pooling import pool
from asc_kedro.evaluation.scored import KEYS, Scored


def predictions_table(results: Iterable[Scored]) -> pd.DataFrame:
    columns: dict[str, list[object]] = defaultdict(list)
    for result in results:
        fit_columns = {
            **result.keys,
            **result.slide_columns(),
            "site": [row.site or "" for row in result.rows],
            "repeat": result.repeat,
            **result.task.scale_columns(result.baselines, result.spreads),
        }
        # One table for each fit would take several times as long.
        for name, values in fit_columns.items():
            columns[name] += values if isinstance(values, list) else [values] * len(result.rows)
    return pd.DataFrame(columns)


def metrics_table(
    results: Iterable[Scored], more: Sequence[dict[str, object]] = ()
) -> pd.DataFrame:
    """List each fit's metrics by slide, where they are defined. AUC is not where a class is absent."""
    rows = [
        {**result.keys, "metric": name, "value": metric.value}
        for result in map(Scored.labelled, results)
        if result.rows
        for name, metric in result.task.measure(pool([result], "slide"), calibration=False).items()
        if not np.isnan(metric.value)
    ]
    return pd.DataFrame([*rows, *more], columns=[*KEYS, "metric", "value"])
