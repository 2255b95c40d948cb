"""Classification metrics.

Each takes `weights` (samples, slides), how often each slide counts in each sample, so that a
whole bootstrap is one call. A metric that a sample leaves undefined is NaN.
"""

import numpy as np

from asc_kedro.runtime.arrays import Floats, Mask


def auc(truth: Mask, score: Floats, weights: Floats | None = None) -> Floats:
    """Area under the ROC curve: P(a positive outscores a negative), a tie counting half."""
    positives, negatives = _by_score(truth, score, _default(weights, truth))
    beaten = negatives.sum(1, keepdims=True) - negatives.cumsum(1) + negatives / 2
    return _ratio((positives * beaten).sum(1), positives.sum(1) * negatives.sum(1))


def macro_auc(truth: Mask, score: Floats, weights: Floats | None = None) -> Floats:
    """The mean of each output's AUC. Shapes: truth and score (slides, outputs)."""
    return np.asarray(
        np.mean([auc(*own, weights) for own in zip(truth.T, score.T, strict=True)], 0)
    )


def average_precision(truth: Mask, score: Floats, weights: Floats | None = None) -> Floats:
    """Area under the precision-recall curve, as a sum over its steps."""
    positives, negatives = _by_score(truth, score, _default(weights, truth))
    precision = np.nan_to_num(_ratio(positives.cumsum(1), (positives + negatives).cumsum(1)))
    area = _ratio((positives * precision).sum(1), positives.sum(1))
    return np.where(negatives.sum(1) > 0, area, np.nan)


def roc_curve(truth: Mask, score: Floats) -> tuple[Floats, Floats]:
    """Return false and true positive rates, from (0, 0) to (1, 1)."""
    positives, negatives = _by_score(truth, score, _default(None, truth))
    false, true = (np.append(0, counts.cumsum()) for counts in (negatives, positives))
    return _ratio(false, false[-1]), _ratio(true, true[-1])


def metrics(
    truth: Mask, score: Floats, predicted: Mask, exclusive: bool, weights: Floats | None = None
) -> dict[str, Floats]:
    """Compute every metric; over several outputs, the unweighted mean of each one's.

    Shapes: truth, score and predicted (slides, outputs); each result (samples,).
    `exclusive` outputs are the classes of one label.
    """
    weights = _default(weights, truth)
    tp, fp = weights @ (truth & predicted), weights @ (~truth & predicted)
    fn, tn = weights @ (truth & ~predicted), weights @ (~truth & ~predicted)
    sensitivity, specificity = _ratio(tp, tp + fn), _ratio(tn, tn + fp)
    right = truth == predicted
    outputs = list(zip(truth.T, score.T, strict=True))
    total = weights.sum(1)
    return {
        "auc": macro_auc(truth, score, weights),
        "accuracy": _ratio(weights @ (right.all(1) if exclusive else right.mean(1)), total),
        "balanced_accuracy": (sensitivity if exclusive else (sensitivity + specificity) / 2).mean(
            1
        ),
        "f1": _ratio(2 * tp, 2 * tp + fp + fn).mean(1),
        "sensitivity": sensitivity.mean(1),
        "specificity": specificity.mean(1),
        "ppv": _ratio(tp, tp + fp).mean(1),
        "npv": _ratio(tn, tn + fn).mean(1),
        "auprc": np.mean([average_precision(*output, weights) for output in outputs], axis=0),
        "brier": _ratio(weights @ np.square(score - truth).mean(1), total),
    }


def _default(weights: Floats | None, truth: Mask) -> Floats:
    return np.ones((1, len(truth))) if weights is None else weights


def _by_score(truth: Mask, score: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Weigh the positives and the negatives at each distinct score, highest first."""
    order = np.argsort(-score)
    starts = np.flatnonzero(np.append(True, np.diff(score[order]) != 0))
    ordered = weights[:, order]
    positives = np.add.reduceat(ordered * truth[order], starts, axis=1)
    return positives, np.add.reduceat(ordered, starts, axis=1) - positives


def _ratio(part: Floats, whole: Floats) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(part / whole)
