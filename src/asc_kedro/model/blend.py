"""Blending methods into one calibrated score."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from asc_kedro.cohort.records import Fold
from asc_kedro.runtime.arrays import Floats, Mask
from asc_kedro.runtime.records import Record
from asc_kedro.scoring.records import to_scores
from asc_kedro.stats.calibration import platt, sigmoid
from asc_kedro.stats.intervals import CROSS_VALIDATED, Estimate, class_mean
from asc_kedro.stats.outcomes import Outcomes

CLEARLY, MARGIN = 1.645, 0.1
"""A part is dropped if the best beats its AUC by the margin and so many standard errors (95%).

Dropping on weaker evidence costs accuracy: it mostly drops by chance.
"""


class Blend(Record):
    """The final logit is `intercept` plus each kept part's mean logit times its `weights`, by output."""

    weights: dict[str, tuple[float, ...]]
    intercept: tuple[float, ...]
    check_auc: dict[str, float]
    """Of every part, kept or dropped."""

    def __call__(self, logits: Mapping[str, Sequence[Floats]]) -> Floats:
        """Blend slides' or tiles' logits, (..., outputs), given for each part's seeds."""
        parts = [np.mean(logits[name], axis=0) * weights for name, weights in self.weights.items()]
        return np.asarray(np.sum(parts, axis=0) + self.intercept, np.float32)


def fit_blend(
    logits: Mapping[str, Sequence[Floats]], shares: Mapping[str, float], fold: Fold
) -> Blend:
    """Put each part on one scale, add them in fixed shares, and calibrate the sum.

    Nothing else is fitted: weights chosen on a few dozen slides would be mostly noise.
    Shapes: each seed's logits (the fold's check slides, outputs).
    """
    truth = fold.targets_of(fold.check) > 0
    slide_weights = _slide_weights(truth, fold)
    parts = {name: np.mean(seeds, axis=0) for name, seeds in logits.items()}
    aucs = {name: _check_auc(part, fold) for name, part in parts.items()}
    weights = {name: shares[name] / parts[name].std(0).clip(1e-6) for name in _kept(aucs)}
    total = np.sum([parts[name] * weight for name, weight in weights.items()], axis=0)
    slope, intercept = np.transpose(
        [platt(*output) for output in zip(truth.T, total.T, slide_weights.T, strict=True)]
    )
    if fold.task.kind == "multiclass":
        intercept += _offsets_to_shares(slope * total + intercept, slide_weights[truth], fold)
    return Blend(
        weights={name: tuple((slope * weight).tolist()) for name, weight in weights.items()},
        intercept=tuple(intercept.tolist()),
        check_auc={name: auc.value for name, auc in aucs.items()},
    )


def _slide_weights(truth: Mask, fold: Fold) -> Floats:
    """Weigh check slides, by output, so that patients count alike and give the fold's prevalence.

    One held-out site may have quite another prevalence than the cohort.
    """
    weights, wanted = fold.weights_of(fold.check), fold.prevalence()
    found = np.average(truth, 0, weights)
    return np.asarray(
        weights[:, None] * np.where(truth, wanted / found, (1 - wanted) / (1 - found))
    )


def _check_auc(logits: Floats, fold: Fold) -> Estimate:
    standard = (logits - logits.mean(0)) / logits.std(0).clip(1e-6)
    outcomes = Outcomes.of_one_fold(
        fold.targets_of(fold.check) > 0, sigmoid(standard), standard > 0
    )
    patients = np.unique(fold.patients_of(fold.check), return_inverse=True)[1]
    outcomes = replace(outcomes, patients=patients)
    return class_mean([outcomes.auc(output) for output in range(logits.shape[1])])


def _kept(aucs: Mapping[str, Estimate]) -> list[str]:
    """Name the parts that are not clearly worse than the best.

    The best must first beat chance. Among parts that know nothing, keeping the luckiest would make
    the calibration, on the same slides, overconfident.
    """
    best = max(aucs.values(), key=lambda auc: auc.value)
    if best.interval(CROSS_VALIDATED).low <= 0.5:
        return list(aucs)
    gaps = {name: best.minus(auc) for name, auc in aucs.items()}
    return [name for name, gap in gaps.items() if gap.value - CLEARLY * gap.variance**0.5 <= MARGIN]


def _offsets_to_shares(logits: Floats, weights: Floats, fold: Fold) -> Floats:
    """Shift each class's logit until its mean score is its share of the slides.

    Classes calibrated one by one lose that in the softmax, which would favour the commonest.
    """
    shares = fold.prevalence()
    offsets = np.zeros(len(shares))
    for _ in range(200):
        scores = to_scores((logits + offsets)[:, None], fold.task)
        step = np.log(shares / np.average(scores, 0, weights))
        offsets += step - step.mean()
        if np.abs(step).max() < 1e-6:
            break
    return offsets
