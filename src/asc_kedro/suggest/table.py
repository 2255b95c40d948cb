"""The list of slides to label, each with its reason."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from asc_kedro.cohort.records import Row
from asc_kedro.model.novelty import directions
from asc_kedro.runtime.arrays import Floats, Integers
from asc_kedro.suggest.choice import choose

EXAMPLES = 2


def suggestions(rows: Sequence[Row], means: Floats, tiles: Integers, count: int) -> pd.DataFrame:
    """`means`, (slides, width), and `tiles` hold each row's mean embedding and number of tiles."""
    points, labelled = directions(means), np.array([bool(row.target) for row in rows])
    patients = np.unique([row.patient for row in rows], return_inverse=True)[1]
    chosen = choose(points, tiles, patients, labelled, count)
    known = np.array([*(choice.row for choice in chosen), *np.flatnonzero(labelled)])
    others = np.flatnonzero(~np.isin(patients, patients[known]))
    likeness = points[others] @ points[known].T
    nearest = likeness.argmax(1)
    listed = []
    for place, (index, share) in enumerate(chosen):
        by_likeness = np.argsort(-likeness[:, place], kind="stable")
        alike = [
            rows[other].slide_id for other in others[by_likeness[nearest[by_likeness] == place]]
        ]
        row = rows[index]
        listed.append((place + 1, row.slide_id, row.patient_id or "", _reason(alike, share)))
    return pd.DataFrame(listed, columns=["rank", "slide_id", "patient", "reason"])


def _reason(alike: list[str], share: float) -> str:
    """`alike` are the slides left over that resemble no labelled or listed slide more than this."""
    gain = f"Covers another {100 * share:.2g}% of how the cohort's slides differ."
    if not alike:
        return gain
    examples = " and ".join(alike[:EXAMPLES])
    if len(alike) <= EXAMPLES:
        return f"The closest match for {examples}. {gain}"
    return f"The closest match for {len(alike):,} unlabelled slides, such as {examples}. {gain}"
