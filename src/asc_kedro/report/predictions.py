"""Joining every fit's scores to the labels."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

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
    thresholds: Floats

    @property
    def keys(self) -> dict[str, object]:
        return {key: getattr(self, key) for key in KEYS}

    @property
    def predicted(self) -> Mask:
        return decide(self.scores, self.task, self.thresholds)

    def only(self, wanted: Callable[[Row], bool]) -> "Scored":
        kept = np.flatnonzero([wanted(row) for row in self.rows])
        thresholds = self.thresholds[kept] if self.thresholds.ndim > 1 else self.thresholds
        return replace(
            self, rows=[self.rows[i] for i in kept], scores=self.scores[kept], thresholds=thresholds
        )

    def labelled(self) -> tuple[Mask, Floats]:
        """Return the truth and the scores, where all slides have a label."""
        return np.array([row.target for row in self.rows], bool), self.scores

    def measure(self, weights: Floats | None = None) -> dict[str, Floats]:
        """Compute every metric on the slides that have a label."""
        known = self.only(lambda row: bool(row.target))
        if not known.rows:
            return {}
        return metrics(*known.labelled(), known.predicted, self.task.kind == "multiclass", weights)

    def table(self) -> pd.DataFrame:
        task, scores = self.task, self.scores
        by_class = np.hstack([1 - scores, scores]) if task.kind == "binary" else scores
        columns = {
            **self.keys,
            "slide_id": [row.slide_id for row in self.rows],
            "patient": [row.patient for row in self.rows],
            "label": [task.name(row.target) if row.target else "" for row in self.rows],
            "predicted": [task.name(tuple(row)) for row in self.predicted.astype(int).tolist()],
            **{f"score_{name}": own for name, own in zip(task.classes, by_class.T, strict=True)},
        }
        return pd.DataFrame(columns)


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
                rows = [cohort.rows[slide] for slide in slides]
                scores = to_scores(logits, fold.task)
                yield Scored(
                    fit.method,
                    fit.fold,
                    fit.seed,
                    split,
                    rows,
                    scores,
                    fold.task,
                    np.array(fit.thresholds or 0.5),
                )


def predictions_table(results: Iterable[Scored]) -> pd.DataFrame:
    return pd.concat([result.table() for result in results], ignore_index=True)


def metrics_table(
    results: Iterable[Scored], more: Sequence[dict[str, object]] = ()
) -> pd.DataFrame:
    """List every metric that is defined. AUC, for one, is not where a class is absent."""
    rows = [
        {**result.keys, "metric": name, "value": value}
        for result in results
        for name, (value,) in result.measure().items()
        if not np.isnan(value)
    ]
    return pd.DataFrame([*rows, *more], columns=[*KEYS, "metric", "value"])
