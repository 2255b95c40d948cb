"""Noticing where something other than the tissue gives the label away."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from asc_kedro.cohort.records import Cohort, Row
from asc_kedro.runtime.arrays import Floats
from asc_kedro.slides.records import Tiles
from asc_kedro.stats.metrics import auc

LEVEL = 0.01
STRONG_ASSOCIATION, STRONG_AUC = 0.3, 0.7
SHUFFLES = 999
GIVEAWAY = 0.9


def confounds(cohort: Cohort, tiles: Tiles) -> tuple[str, ...]:
    """Say, in plain words, each link that is both strong and unlikely by chance."""
    # One slide for each patient and label, so that a patient's many slides are not many witnesses.
    rows = list(
        {
            (r.patient, r.target): r
            for r in cohort.rows.values()
            if r.target and r.slide_id in tiles
        }.values()
    )
    if not rows:
        return ()
    task, targets = cohort.task, np.array([row.target for row in rows], float)
    sides = task.sides(targets) > 0
    labels = (
        [task.name(row.target or ()) for row in rows] if task.classes else list(map(str, sides))
    )
    grids = [tiles.grid(row.slide_id) for row in rows]
    kinds: Mapping[str, list[Hashable]] = {
        "site": [row.site for row in rows],
        "scan resolution": [grid and round(grid.mpp, 2) for grid in grids],
    }
    notes = [
        f"The label is confounded with the {name} (Cramér's V {strength:.2f}): a model could "
        f"score well by recognising the {name} alone."
        for name, values in kinds.items()
        if (strength := _association(labels, values)) >= STRONG_ASSOCIATION
    ]
    counts = np.array([tiles.count(row.slide_id) for row in rows], float)
    names = task.outputs if task.has_classes else [f"high-{name}" for name in task.outputs]
    for name, truth in zip(names, sides.T, strict=True):
        area = auc(truth, counts)
        spread = np.sqrt((len(rows) + 1) / 12 / max(1, truth.sum() * (~truth).sum()))
        if abs(area - 0.5) >= max(STRONG_AUC - 0.5, 2.58 * spread):
            notes.append(
                f"The label is confounded with the tile count: {name} slides have "
                f"{'more' if area > 0.5 else 'fewer'} tiles, which alone gives an AUC of {max(area, 1 - area):.2f}."
            )
    return (*notes, *giveaways(cohort.covariates, rows))


def giveaways(covariates: Sequence[str], rows: Sequence[Row]) -> list[str]:
    """Name each covariate from which a label, a time or an event can be read off almost exactly."""
    notes = []
    for name in covariates:
        known = [row for row in rows if name in row.covariates]
        if not known:
            continue
        values = np.array([row.covariates[name] for row in known])
        targets = np.array([row.target for row in known], float).T
        gaps = np.array([str(name in row.covariates) for row in rows])
        everyone = np.array([row.target for row in rows], float).T
        told = [*(_told(values, target) for target in targets), *(_told(gaps, t) for t in everyone)]
        if max(told) >= GIVEAWAY:
            notes.append(
                f"The covariate {name} gives the label away. If it is only known once the label is, "
                "remove it: the figures of clinical and final would not hold for new patients."
            )
    return notes


def _told(values: NDArray[Any], target: Floats) -> float:
    """Give the share of the variance of the target's ranks that the values explain, adjusted for chance.

    A number is cut into as many parts as the target has values, of the same sizes, from either end.
    """
    ranks = pd.Series(target).rank()
    if not ranks.var() > 0:
        return 0
    if values.dtype.kind == "f":
        ordered = np.sort(ranks)
        places = [pd.Series(sign * values).rank().to_numpy(int) - 1 for sign in (1, -1)]
        if (
            best := max(
                1 - np.square(ordered[at] - ranks).mean() / ranks.var() / 2 for at in places
            )
        ) >= GIVEAWAY:
            return float(best)
    count = len(set(values))
    if 3 * count > len(values):
        return 0
    errors = ranks - ranks.groupby(values).transform("mean")
    return float(1 - errors @ errors / (len(values) - count) / ranks.var())


def _association(labels: list[str], values: list[Hashable]) -> float:
    """Return Cramér's V, or 0 if shuffled labels often reach it."""
    first, second = (
        np.unique(list(map(str, each)), return_inverse=True)[1] for each in (labels, values)
    )
    shape = first.max(initial=0) + 1, second.max(initial=0) + 1
    if min(shape) < 2:
        return 0
    expected = np.outer(np.bincount(first), np.bincount(second)).ravel() / len(first)
    rng = np.random.default_rng(0)
    orders = [first, *(rng.permutation(first) for _ in range(SHUFFLES))]
    tables = np.array(
        [np.bincount(order * shape[1] + second, minlength=expected.size) for order in orders]
    )
    chi_square = ((tables - expected) ** 2 / expected).sum(1)
    if (chi_square >= chi_square[0]).mean() > LEVEL:
        return 0
    return float(np.sqrt(chi_square[0] / len(first) / (min(shape) - 1)))
