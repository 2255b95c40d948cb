"""Joining every fit's scores to the labels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from asc_kedro.cohort.records import Cohort, Folds, Row, Task
from asc_kedro.runtime.arrays import Floats, Mask
from asc_kedro.scoring.records import Fit, decide, to_scores
from asc_kedro.stats.metrics import metrics

KEYS = ["method", "fold", "seed", "split"]


@dataclass(frozen=True)
class Scored:
    """One fit's scores, (slides, outputs), on one split."""

    method: str
    fold: str
    seed: int
    split: str
    rows: list[Row]
    scores: Floats
    task: Task

    @property
    def keys(self) -> dict[str, object]:
        return {key: getattr(self, key) for key in KEYS}

    def labelled(self) -> tuple[Mask, Floats]:
        """Return the truth and the scores of the slides that have a label."""
        known = [index for index, row in enumerate(self.rows) if row.target]
        return np.array([self.rows[index].target for index in known], bool), self.scores[known]

    def measure(self, weights: Floats | None = None) -> dict[str, Floats]:
        truth, scores = self.labelled()
        if not len(truth):
            return {}
        exclusive = self.task.kind == "multiclass"
        return metrics(truth, scores, decide(scores, self.task), exclusive, weights)


def join(cohort: Cohort, folds: Folds, fits: Iterable[Fit]) -> Iterator[Scored]:
    """Yield each fit's scores on its fold's check slides (`val`), test slides and unlabelled ones."""
    by_name = {fold.name: fold for fold in folds.folds}
    for fit in fits:
        fold, (check, unseen) = by_name[fit.fold], fit.logits()
        splits = {
            "val": (fold.check, check),
            "test": (fold.test, unseen[: len(fold.test)]),
            "unlabelled": (fold.unlabelled, unseen[len(fold.test) :]),
        }
        for split, (slides, logits) in splits.items():
            if slides:
                rows, scores = (
                    [cohort.rows[slide] for slide in slides],
                    to_scores(logits, fold.task),
                )
                yield Scored(fit.method, fit.fold, fit.seed, split, rows, scores, fold.task)


def predictions_table(results: Iterable[Scored]) -> pd.DataFrame:
    return pd.concat(map(_predictions, results), ignore_index=True)


def metrics_table(results: Iterable[Scored]) -> pd.DataFrame:
    """List every metric that is defined. AUC, for one, is not where a class is absent."""
    rows = [
        {**result.keys, "metric": name, "value": value}
        for result in results
        for name, (value,) in result.measure().items()
        if not np.isnan(value)
    ]
    return pd.DataFrame(rows, columns=[*KEYS, "metric", "value"])


def score_columns(scores: Floats, task: Task) -> dict[str, object]:
    """Give the predicted class, and `score_<class>` for each class."""
    by_class = np.hstack([1 - scores, scores]) if task.kind == "binary" else scores
    return {
        "predicted": [task.name(tuple(row)) for row in decide(scores, task).astype(int).tolist()],
        **{f"score_{name}": column for name, column in zip(task.classes, by_class.T, strict=True)},
    }


def _predictions(result: Scored) -> pd.DataFrame:
    columns = {
        **result.keys,
        "slide_id": [row.slide_id for row in result.rows],
        "patient": [row.patient for row in result.rows],
        "label": [result.task.name(row.target) if row.target else "" for row in result.rows],
        **score_columns(result.scores, result.task),
    }
    return pd.DataFrame(columns)
