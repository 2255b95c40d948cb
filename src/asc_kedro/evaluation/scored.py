"""Joining every fit's scores to the labels."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from asc_kedro.cohort.records import Cohort, Folds, Row
from asc_kedro.runtime.arrays import Floats
from asc_kedro.scoring.records import Fit
from asc_kedro.tasks import Task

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
    baselines: Floats
    """Each output's score where this fit has no evidence either way."""
    spreads: Floats
    """The standard deviation of each output's evidence on the check slides."""
    patients_known: bool = True
    repeat: int = 0
    """The folds of one repeat share no test patient."""
    trained_on: frozenset[str] = frozenset()
    """The patients that it was fitted or calibrated on."""

    @property
    def keys(self) -> dict[str, object]:
        return {key: getattr(self, key) for key in KEYS}

    @property
    def targets(self) -> Floats:
        """Only where all slides have a label."""
        return np.array([row.target for row in self.rows], float)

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

    def slide_columns(self) -> dict[str, object]:
        return {
            "slide_id": [row.slide_id for row in self.rows],
            "patient": [row.patient if self.patients_known else "" for row in self.rows],
            **self.task.target_columns([row.target for row in self.rows]),
            **self.task.columns(self.scores, self.thresholds),
        }


def join(cohort: Cohort, folds: Folds, fits: Iterable[Fit]) -> Iterator[Scored]:
    """Yield each fit's scores on its fold's check slides (`val`), test slides and unlabelled ones."""
    repeats = _repeats(folds)
    known = {f.name: (f, f.checks(), frozenset(f.patients.values())) for f in folds.folds}
    for fit in fits:
        fold, checks, trained_on = known[fit.fold]
        task, calibrated = fold.task, fit.thresholds is not None
        check, unseen = map(task.scores, fit.logits())
        thresholds = np.array(fit.thresholds or task.thresholds(check, checks, calibrated))
        baselines, spreads = task.scale(check, checks, calibrated)
        splits = {
            "val": (fold.check, check),
            "test": (fold.test, unseen[: len(fold.test)]),
            "unlabelled": (fold.unlabelled, unseen[len(fold.test) :]),
        }
        for split, (slides, scores) in splits.items():
            if slides:
                yield Scored(
                    method=fit.method,
                    fold=fit.fold,
                    seed=fit.seed,
                    split=split,
                    rows=[cohort.rows[slide] for slide in slides],
                    scores=scores,
                    task=task,
                    thresholds=thresholds,
                    baselines=baselines,
                    spreads=spreads,
                    patients_known=cohort.patients_known,
                    repeat=repeats[fold.name],
                    trained_on=trained_on,
                )


def reported(results: Sequence[Scored]) -> list[Scored]:
    """Keep the labelled test slides' scores; if there are none, the check slides'."""
    labelled = [known for result in results if (known := result.labelled()).rows]
    split = "test" if any(result.split == "test" for result in labelled) else "val"
    return [result for result in labelled if result.split == split]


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
