"""Noticing where something other than the tissue gives the label away."""

from collections.abc import Hashable, Mapping

import numpy as np

from asc_kedro.cohort.records import Cohort
from asc_kedro.slides.records import Tiles
from asc_kedro.stats.metrics import auc

LEVEL = 0.01
STRONG_ASSOCIATION, STRONG_AUC = 0.3, 0.7
SHUFFLES = 999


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
    labels = [cohort.task.name(row.target or ()) for row in rows]
    grids = [tiles.grid(row.slide_id) for row in rows]
    kinds: Mapping[str, list[Hashable]] = {
        "site": [row.site for row in rows],
        "scan resolution": [grid and round(grid.mpp, 2) for grid in grids],
    }
    notes = [
        f"The label is confounded with the {name} (Cramér's V {strength:.2f}): a classifier could "
        f"score well by recognising the {name} alone."
        for name, values in kinds.items()
        if (strength := _association(labels, values)) >= STRONG_ASSOCIATION
    ]
    counts = np.array([tiles.count(row.slide_id) for row in rows], float)
    for name, truth in zip(
        cohort.task.outputs, np.array([row.target for row in rows], bool).T, strict=False
    ):
        area = auc(truth, counts)
        spread = np.sqrt((len(rows) + 1) / 12 / max(1, truth.sum() * (~truth).sum()))
        if abs(area - 0.5) >= max(STRONG_AUC - 0.5, 2.58 * spread):
            notes.append(
                f"The label is confounded with the tile count: {name} slides have "
                f"{'more' if area > 0.5 else 'fewer'} tiles, which alone gives an AUC of {max(area, 1 - area):.2f}."
            )
    return tuple(notes)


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
