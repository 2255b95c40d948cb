"""How well one set of scores ranks positives above negatives."""

import numpy as np

from asc_kedro.runtime.arrays import Floats, Mask


def auc(truth: Mask, score: Floats) -> float:
    """Area under the ROC curve: P(a positive outscores a negative). NaN unless there are both."""
    if truth.all() or not truth.any():
        return float("nan")
    return float(share_beaten(score[truth], score[~truth]).mean())


def share_beaten(scores: Floats, rivals: Floats) -> Floats:
    """Give the share of the rivals that each score exceeds, a tie counting half."""
    ordered = np.sort(rivals)
    below, not_above = ordered.searchsorted(scores, "left"), ordered.searchsorted(scores, "right")
    return np.asarray((below + not_above) / (2 * len(rivals)))


def precision_above(truth: Mask, score: Floats) -> Floats:
    """Give, for each positive, the share of positives among those ranked above it: 1 for the first.

    Their mean is the area under the precision-recall curve, and on noise it averages the prevalence
    exactly. The usual average precision counts each positive in its own share, which flatters small
    cohorts. Tied scores get the mean over every order that they could take.
    """
    order = np.argsort(-score)
    tie = np.append(0, (score[order[1:]] != score[order[:-1]]).cumsum())
    sizes, tied_positives = np.bincount(tie), np.bincount(tie, truth[order])
    starts = sizes.cumsum() - sizes
    # For a positive at each rank: the positives above its tie, and those expected before it within.
    ranks, higher = np.arange(len(score)), tied_positives.cumsum() - tied_positives
    density = (tied_positives - 1) / (sizes - 1).clip(1)
    precision = (higher[tie] + (ranks - starts[tie]) * density[tie]) / ranks.clip(1)
    precision[0] = 1
    by_row = np.empty(len(score))
    by_row[order] = (np.bincount(tie, precision) / sizes)[tie]
    return by_row[truth]


def roc_curve(positives: Floats, negatives: Floats) -> tuple[Floats, Floats]:
    """Return false and true positive rates, from (0, 0) to (1, 1), given each side's scores."""
    cuts = np.append(np.inf, np.unique(np.append(positives, negatives))[::-1])
    false, true = (
        1 - np.sort(side).searchsorted(cuts) / len(side) for side in (negatives, positives)
    )
    return false, true
