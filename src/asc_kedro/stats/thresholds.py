"""Where to cut scores into two sides."""

import numpy as np

from asc_kedro.runtime.arrays import Floats, Mask


def f1_threshold(truth: Mask, score: Floats) -> float:
    """Maximise F1. Of equally good cuts, take the middle one."""
    cuts, positives, negatives = _cuts(truth, score)
    f1 = 2 * positives / (positives + negatives + truth.sum())
    best = np.flatnonzero(f1 == f1.max())
    return float(cuts[best[len(best) // 2]])


def sensitivity_threshold(truth: Mask, score: Floats, sensitivity: float) -> float:
    """Find the highest cut that catches at least this share of the positives."""
    cuts, positives, _ = _cuts(truth, score)
    return float(cuts[positives >= sensitivity * truth.sum() - 1e-9].max())


def otsu_threshold(values: Floats) -> float:
    """Maximise the variance between the two sides."""
    ordered = np.sort(values.astype(np.float64))
    if ordered[0] == ordered[-1]:
        return float(ordered[0])
    below = np.arange(1, len(ordered))
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * below[::-1])
    return float(ordered[between.argmax() :][:2].mean())


def _cuts(truth: Mask, score: Floats) -> tuple[Floats, Floats, Floats]:
    """List a cut halfway below each distinct score, and the positives and negatives above it."""
    levels = np.unique(score).astype(np.float64)
    cuts = (
        levels + np.append(levels[0] - max(np.ptp(levels), 1e-3) / len(levels), levels[:-1])
    ) / 2
    above = [
        side.size - np.searchsorted(np.sort(side), cuts) for side in (score[truth], score[~truth])
    ]
    return cuts, above[0].astype(float), above[1].astype(float)
