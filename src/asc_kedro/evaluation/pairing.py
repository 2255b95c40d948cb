"""The difference between two studies, on the test patients that they share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asc_kedro.cohort.records import Row
from asc_kedro.evaluation.pooling import case_of, inflation, levels, pool
from asc_kedro.evaluation.scored import Scored


class UnpairedError(Exception):
    """Says why two studies cannot be paired."""


class Difference(NamedTuple):
    """`shared` counts the patients or the slides, as `level` says, that the difference rests on."""

    metric: str
    value: float
    low: float
    high: float
    level: str
    shared: int


def paired_difference(first: Sequence[Scored], second: Sequence[Scored]) -> Difference:
    """Subtract the second's headline from the first's. Each is one method's labelled test results.

    They are matched by patient, whose slides may differ, or else by slide.
    """
    if not (first and second):
        raise UnpairedError("one of them has no labelled test slides")
    task = first[0].task
    if task.kind != second[0].task.kind:
        raise UnpairedError("their tasks are of different kinds")
    by_patient = levels(first)[0] == levels(second)[0] == "patient"
    for level in ("patient", "slide") if by_patient else ("slide",):
        ours, theirs = _labels(first, level), _labels(second, level)
        if shared := ours.keys() & theirs.keys():
            break
    else:
        raise UnpairedError("they share no test patient or slide")
    if unlike := sorted(case for case in shared if ours[case] != theirs[case]):
        raise UnpairedError(
            f"{len(unlike):,} of the {len(shared):,} {level}s that they share have different "
            f"labels, such as {unlike[0]}"
        )
    sides = [_only(side, level, shared) for side in (first, second)]
    widening = max(map(inflation, sides))
    if level == "slide":
        sides = _with_same_patients(sides)
    minuend, subtrahend = (
        side[0].task.measure(pool(side, level), calibration=False)[task.headline] for side in sides
    )
    if np.isnan((difference := minuend.minus(subtrahend)).value):
        raise UnpairedError(
            f"the {len(shared):,} {level}s that they share are too few or too alike"
        )
    return Difference(task.headline, *difference.interval(widening), level, len(shared))


def _labels(results: Sequence[Scored], level: str) -> dict[str, str]:
    """Give labels in words, which do not depend on which class a study took for positive."""
    targets = {case_of(row, level): row.target for result in results for row in result.rows}
    return {case: results[0].task.name(target or ()) for case, target in targets.items()}


def _only(results: Sequence[Scored], level: str, cases: set[str]) -> list[Scored]:
    parts = (result.only(lambda row: case_of(row, level) in cases) for result in results)
    return [part for part in parts if part.rows]


def _with_same_patients(sides: list[list[Scored]]) -> list[list[Scored]]:
    """Group both studies' slides as does the one that sees fewer patients in them."""
    groupings = ({row.slide_id: row.patient for fit in side for row in fit.rows} for side in sides)
    patients = min(groupings, key=lambda grouping: len(set(grouping.values())))

    def regrouped(row: Row) -> Row:
        return row.model_copy(update={"patient": patients[row.slide_id]})

    return [[replace(fit, rows=list(map(regrouped, fit.rows))) for fit in side] for side in sides]
