"""Each method's share of the blend. It follows from the training slides' counts, never from scores."""

from collections.abc import Iterable

import numpy as np

from asc_kedro.cohort.records import Fold

MIL_SHARE = 2.0
ENOUGH_SLIDES, MOST_FOR_MEAN_POOL = 16, 5.0
"""With fewer slides of some class, MIL overfits, and `mean_pool`'s share grows from 1."""
ENOUGH_ANNOTATIONS, MOST_FOR_INC = 8, 2.0
"""Annotations tell INC what no other method knows: it gets up to this many times all the others' share."""


def shares_of(parts: Iterable[str], fold: Fold) -> dict[str, float]:
    targets = fold.targets_of(fold.train)
    rarest = fold.task.scarcest(targets)
    annotated = float(
        (
            np.array([slide in fold.annotations for slide in fold.train]) @ fold.task.sides(targets)
        ).min()
    )
    shares = {name: MIL_SHARE for name in parts if name != "inc"}
    shares["mean_pool"] = float(np.clip((ENOUGH_SLIDES / rarest) ** 2, 1, MOST_FOR_MEAN_POOL))
    trust = min(1.0, annotated / ENOUGH_ANNOTATIONS)
    return {**shares, "inc": max(1.0, trust * MOST_FOR_INC * sum(shares.values()))}
