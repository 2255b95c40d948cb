"""The (fit, check) pairs on which a fold's choices are made."""

import numpy as np

from asc_kedro.cohort.partition import ids, others, partition, partition_sites
from asc_kedro.cohort.records import Pair, Row
from asc_kedro.tasks import Task

INNER_FOLDS = 3
HOLDOUT_ABOVE, HOLDOUT_PARTS = 100, 5

Sides = list[tuple[list[Row], list[Row]]]


def plan_pairs(
    train: list[Row], val: list[Row], task: Task, rng: np.random.Generator
) -> tuple[Pair, ...]:
    """Check on the validation rows; else on inner folds, or on one holdout of many training slides."""
    holdout = not val and len(train) > HOLDOUT_ABOVE
    sides = _across_sites(train, val, task, holdout)
    if not sides:
        parts = (
            partition(train, task, HOLDOUT_PARTS, rng)[:1]
            if holdout
            else partition(train, task, INNER_FOLDS, rng)
        )
        sides = [(others(train, check), check) for check in ([val] if val else parts) if check]
    return tuple(Pair(fit=ids(fit), check=ids(check)) for fit, check in sides)


def _across_sites(train: list[Row], val: list[Row], task: Task, holdout: bool) -> Sides:
    """Check on other sites than those fitted on, which favours what travels, unless a side gets thin."""
    checks = partition_sites(val or train, HOLDOUT_PARTS if holdout else INNER_FOLDS)
    if holdout:
        large = [check for check in checks if 2 * HOLDOUT_PARTS * len(check) >= len(train)]
        checks = sorted(large, key=lambda check: abs(HOLDOUT_PARTS * len(check) - len(train)))[:1]
    sides = []
    for check in checks:
        sites = {row.site for row in check}
        sides.append(([row for row in others(train, check) if row.site not in sites], check))
    ample = all(_is_varied(fit, task) and 4 * len(fit) >= len(train) for fit, _ in sides)
    return sides if ample and _is_varied([row for check in checks for row in check], task) else []


def _is_varied(rows: list[Row], task: Task) -> bool:
    return bool(rows) and task.scarcest(np.array([row.target for row in rows])) >= 2
