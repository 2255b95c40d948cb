"""Taking a method's folds and seeds together, by patient or by slide."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import pandas as pd

from asc_kedro.cohort.records import Row
from asc_kedro.evaluation.scored import Scored
from asc_kedro.runtime.arrays import Integers
from asc_kedro.stats.cases import Cases
from asc_kedro.stats.intervals import CROSS_VALIDATED, variance_inflation


def by_method(results: Iterable[Scored]) -> dict[str, list[Scored]]:
    methods: dict[str, list[Scored]] = {}
    for result in results:
        methods.setdefault(result.method, []).append(result)
    return methods


def levels(results: Sequence[Scored]) -> tuple[str, ...]:
    """Name the ways to count labelled results, the headline's first.

    Where a patient's slides differ in label, the labels belong to the slides.
    """
    labels = {(row.patient, row.target) for result in results for row in result.rows}
    one_label_each = len(labels) == len({patient for patient, _ in labels})
    return ("patient", "slide") if results[0].patients_known and one_label_each else ("slide",)


def case_of(row: Row, level: str) -> str:
    """Name what the slide counts as at this level."""
    return row.patient if level == "patient" else row.slide_id


def pool(results: Sequence[Scored], level: str) -> Cases:
    """Join one method's labelled results. Patients are numbered alike for every method."""
    if level == "patient":
        results = [result.by_patient() for result in results]
    rows = [row for result in results for row in result.rows]
    counts = [len(result.rows) for result in results]
    patients = _numbered([row.patient for row in rows])
    return Cases(
        cases=patients if level == "patient" else _numbered([row.slide_id for row in rows]),
        patients=patients,
        folds=np.repeat(range(len(results)), counts),
        passes=np.repeat(_numbered([(result.seed, result.repeat) for result in results]), counts),
        targets=np.concatenate([result.targets for result in results]),
        scores=np.concatenate([result.scores for result in results]),
        thresholds=np.repeat([result.thresholds for result in results], counts, 0),
        baselines=np.repeat([result.baselines for result in results], counts, 0),
        spreads=np.repeat([result.spreads for result in results], counts, 0),
    )


def inflation(results: Sequence[Scored]) -> float:
    """Find how much the overlap of these folds' training and test patients adds to a variance."""
    if results[0].split == "val":
        return CROSS_VALIDATED
    folds = {result.fold: result for result in results}.values()
    tested = [{row.patient for row in fold.rows} for fold in folds]
    trained = [fold.trained_on for fold in folds]
    patients = pd.Index(sorted(set[str]().union(*tested, *trained)))
    return variance_inflation(
        *(np.array([patients.isin(names) for names in side]) for side in (tested, trained))
    )


def _numbered(keys: Sequence[Hashable]) -> Integers:
    numbers = {key: number for number, key in enumerate(sorted(set(keys), key=str))}
    return np.array([numbers[key] for key in keys])
