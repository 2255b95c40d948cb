"""Parts of the check slides, so that each is scored under choices that were made on the others."""

import numpy as np

from asc_kedro.cohort.records import Fold, Pair

PARTS = 3


def check_parts(fold: Fold) -> list[Pair]:
    """Give the fold's pairs, or cut its only pair's check slides into parts, class by class.

    Neighbours by id stay together, since they are often one patient's.
    """
    if len(fold.pairs) > 1:
        return list(fold.pairs)
    (pair,) = fold.pairs
    parts: list[list[str]] = [[] for _ in range(PARTS)]
    strata = fold.task.strata([fold.targets[slide] for slide in pair.check])
    for stratum in sorted(set(strata)):
        alike = [slide for slide, key in zip(pair.check, strata, strict=True) if key == stratum]
        parts.sort(key=len)
        for part, slides in zip(parts, np.array_split(alike, PARTS), strict=True):
            part += slides.tolist()
    return [Pair(fit=pair.fit, check=tuple(part)) for part in parts if part]


def part_masks(fold: Fold) -> list[np.ndarray]:
    """Mark each part among the fold's check slides."""
    return [np.isin(fold.check, part.check) for part in check_parts(fold)]
