"""Joining every fit's scores to the labels."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from asc_kedro.cohort.records import Cohort, Fold, Folds, Row, Task
from asc_kedro.runtime.arrays import Floats, Mask
from asc_kedro.scoring.records import FINAL, Fit, call_rule, decide, to_scores
from asc_kedro.stats.calibration import logit, sigmoid
from asc_kedro.stats.outcomes import Outcomes

KEYS = ["method", "fold", "seed", "split"]


@dataclass(frozen=True)
class Scored:
    """One fit's scores, (slides, outputs), on one split. The other arrays are (outputs,)."""

    method: str
    fold: str
    seed: int
    split: str
    rows: list[Row]
    scores: Floats
    task: Task
    thresholds: Floats
    baselines: Floats
    """The scores that this fit gives where it has no evidence either way."""
    spreads: Floats
    """The standard deviations of its log odds on the check slides."""
    patients_known: bool = True
    repeat: int = 0
    """The folds of one repeat share no test patient."""
    trained_on: frozenset[str] = frozenset()
    """The patients that it was fitted or calibrated on."""

    @property
    def keys(self) -> dict[str, object]:
        return {key: getattr(self, key) for key in KEYS}

    @property
    def predicted(self) -> Mask:
        return decide(self.scores, self.task, self.thresholds)

    @property
    def truth(self) -> Mask:
        """Only where all slides have a label."""
        return np.array([row.target for row in self.rows], bool)

    def only(self, wanted: Callable[[Row], bool]) -> "Scored":
        kept = np.flatnonzero([wanted(row) for row in self.rows])
        return replace(self, rows=[self.rows[i] for i in kept], scores=self.scores[kept])

    def labelled(self) -> "Scored":
        return self.only(lambda row: bool(row.target))

    def by_patient(self) -> "Scored":
        """Average each patient's slides. The first of them stands for the patient."""
        patients = [row.patient for row in self.rows]
        _, first, owners = np.unique(patients, return_index=True, return_inverse=True)
        sums = np.zeros((len(first), self.scores.shape[1]))
        np.add.at(sums, owners, self.scores)
        scores = sums / np.bincount(owners)[:, None]
        return replace(self, rows=[self.rows[i] for i in first], scores=scores)

    def measure(self) -> dict[str, float]:
        """Compute this fit's own metrics, over the slides that have a label."""
        known = self.labelled()
        if not known.rows:
            return {}
        outcomes = Outcomes.of_one_fold(known.truth, known.scores, known.predicted)
        by_output = [outcomes.measure(column) for column in range(len(self.task.outputs))]
        summary = outcomes.summary(by_output, self.task.kind)
        return {name: estimate.value for name, estimate in summary.items()}

    def slide_columns(self) -> dict[str, object]:
        task = self.task
        return {
            "slide_id": [row.slide_id for row in self.rows],
            "patient": [row.patient if self.patients_known else "" for row in self.rows],
            "label": [task.name(row.target) if row.target else "" for row in self.rows],
            **call_columns(self.scores, self.thresholds, task),
        }


def by_class(outputs: NDArray[Any], task: Task) -> NDArray[Any]:
    """Give a binary task's one output, (..., 1), a column for the negative class too."""
    if task.kind != "binary":
        return outputs
    return np.concatenate([1 - outputs, outputs], -1).astype(outputs.dtype)


def call_columns(scores: Floats, thresholds: Floats, task: Task) -> dict[str, object]:
    """Give the calls with all that explains them: the scores, the thresholds and the rule."""
    calls = decide(scores, task, thresholds).astype(int).tolist()
    return {
        "predicted": [task.name(tuple(call)) for call in calls],
        **_named("score", task.classes, by_class(scores, task)),
        **_named("threshold", task.outputs, thresholds),
        "rule": call_rule(task),
    }


def join(cohort: Cohort, folds: Folds, fits: Iterable[Fit]) -> Iterator[Scored]:
    """Yield each fit's scores on its fold's check slides (`val`), test slides and unlabelled ones."""
    by_name, repeats = {fold.name: fold for fold in folds.folds}, _repeats(folds)
    trained_on = {fold.name: frozenset(fold.patients.values()) for fold in folds.folds}
    for fit in fits:
        fold, (check, unseen) = by_name[fit.fold], fit.logits()
        task, log_odds = fold.task, logit(to_scores(check, fold.task))
        baselines = fold.prevalence() if fit.method == FINAL else _midway(log_odds, fold)
        splits = {
            "val": (fold.check, check),
            "test": (fold.test, unseen[: len(fold.test)]),
            "unlabelled": (fold.unlabelled, unseen[len(fold.test) :]),
        }
        for split, (slides, logits) in splits.items():
            if slides:
                yield Scored(
                    method=fit.method,
                    fold=fit.fold,
                    seed=fit.seed,
                    split=split,
                    rows=[cohort.rows[slide] for slide in slides],
                    scores=to_scores(logits, task),
                    task=task,
                    thresholds=np.array(fit.thresholds) if fit.thresholds else even_scores(task),
                    baselines=baselines,
                    spreads=log_odds.std(0).clip(1e-6),
                    patients_known=cohort.patients_known,
                    repeat=repeats[fold.name],
                    trained_on=trained_on[fold.name],
                )


def even_scores(task: Task) -> Floats:
    """Give the scores that favour no class, which are the thresholds of uncalibrated methods."""
    return to_scores(np.zeros((1, 1, len(task.outputs))), task).ravel()


def predictions_table(results: Iterable[Scored]) -> pd.DataFrame:
    columns: dict[str, list[object]] = defaultdict(list)
    for result in results:
        fit_columns = {
            **result.keys,
            **result.slide_columns(),
            "site": [row.site or "" for row in result.rows],
            "repeat": result.repeat,
            **_named("baseline", result.task.outputs, result.baselines),
            **_named("spread", result.task.outputs, result.spreads),
        }
        # One table for each fit would take several times as long.
        for name, values in fit_columns.items():
            columns[name] += values if isinstance(values, list) else [values] * len(result.rows)
    return pd.DataFrame(columns)


def metrics_table(
    results: Iterable[Scored], more: Sequence[dict[str, object]] = ()
) -> pd.DataFrame:
    """List every metric that is defined. AUC, for one, is not where a class is absent."""
    rows = [
        {**result.keys, "metric": name, "value": value}
        for result in results
        for name, value in result.measure().items()
        if not np.isnan(value)
    ]
    return pd.DataFrame([*rows, *more], columns=[*KEYS, "metric", "value"])


def _named(prefix: str, names: Sequence[str], values: Floats | Mask) -> dict[str, object]:
    return {
        f"{prefix}_{name}": column for name, column in zip(names, values.T.tolist(), strict=True)
    }


def _midway(log_odds: Floats, fold: Fold) -> Floats:
    """Find the scores halfway between the positive and the negative check slides'."""
    truth = fold.targets_of(fold.check) > 0
    return sigmoid((log_odds.mean(0, where=truth) + log_odds.mean(0, where=~truth)) / 2)


def _repeats(folds: Folds) -> dict[str, int]:
    """Put each fold in the first repeat that has tested none of its slides."""
    tested: list[set[str]] = []
    numbers = {}
    for fold in folds.folds:
        free = (number for number, slides in enumerate(tested) if slides.isdisjoint(fold.test))
        numbers[fold.name] = number = next(free, len(tested))
        if number == len(tested):
            tested.append(set())
        tested[number].update(fold.test)
    return numbers
