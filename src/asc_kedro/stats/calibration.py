"""Turning scores into probabilities, and checking that probabilities hold."""

from collections.abc import Callable

import numpy as np

from asc_kedro.runtime.arrays import Floats, Mask

SLOPES = np.linspace(0.02, 10, 200)
"""Those that calibration weighs, in logits for each standard deviation of the score."""
SLOPE_PRIOR = 0.9 * np.exp(-SLOPES) / np.exp(-SLOPES).sum() + 0.1 * (SLOPES[0] == SLOPES)
"""One score in ten knows nothing. The others' mean slope is 1, which is an AUC of about 0.75."""


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits.astype(np.float64))))


def logit(scores: Floats) -> Floats:
    """Invert the sigmoid. A score that has rounded to 0 or 1 stays finite."""
    inside = np.clip(scores.astype(np.float64), 1e-300, 1 - 1e-16)
    return np.asarray(np.log(inside) - np.log1p(-inside))


def platt(
    truth: Mask, score: Floats, weights: Floats, offsets: Floats | float = 0
) -> tuple[float, float]:
    """Fit P(positive) = sigmoid(slope * score + intercept + offsets), and return both (Platt, 1999).

    Targets are pulled in from 0 and 1 by one case each, so that a few cases cannot give certainty.
    """
    positives, negatives = weights @ truth, weights @ ~truth
    target = np.where(truth, (positives + 1) / (positives + 2), 1 / (negatives + 2))

    def likelihoods(candidates: Floats) -> Floats:
        logits = candidates + offsets
        logits += offset_to_prevalence(truth, logits, weights)[:, None]
        return np.asarray((logits * target - np.logaddexp(0, logits)) @ weights)

    slope = mean_slope(score, likelihoods)
    return slope, float(offset_to_prevalence(truth, slope * score + offsets, weights))


def mean_slope(score: Floats, likelihoods: Callable[[Floats], Floats], usual: float = 1) -> float:
    """Find what to multiply a score by, given the log likelihoods of candidates, (candidates, rows).

    The best-fitting slope of a few dozen cases is often far too steep, or negative, by chance. So
    this is the mean of all positive ones, each weighed by its likelihood and `SLOPE_PRIOR`.
    """
    spread = max(float(score.std()), 1e-6)
    standard = (score.astype(np.float64) - score.mean()) / spread
    found = likelihoods(np.outer(usual * SLOPES, standard))
    slope = np.average(usual * SLOPES, weights=SLOPE_PRIOR * np.exp(found - found.max()))
    return float(slope / spread)


def calibration_intercept(truth: Mask, logits: Floats) -> tuple[float, Floats]:
    """Return the offset that the logits lack, which is 0 at best, and each row's influence on it."""
    offset = float(offset_to_prevalence(truth, logits, np.ones(len(truth))))
    return offset, _influences(truth, np.ones((len(truth), 1)), sigmoid(logits + offset))[0]


def calibration_slope(truth: Mask, logits: Floats) -> tuple[float, Floats]:
    """Return the slope of a logistic regression on the logits, and each row's influence on it.

    It is 1 at best, and less for overconfident scores. Where a cut parts the classes, it is NaN.
    """
    positives, negatives = logits[truth], logits[~truth]
    if positives.min() >= negatives.max() or positives.max() <= negatives.min():
        return float("nan"), np.zeros(len(truth))
    spread = logits.std()
    design = np.stack([(logits - logits.mean()) / spread, np.ones(len(truth))], 1)
    fitted = np.zeros(2)
    for _ in range(100):
        guess = sigmoid(design @ fitted)
        step = _inverse_curvature(design, guess) @ design.T @ (truth - guess)
        fitted += step
        if np.abs(step).max() < 1e-8:
            break
    return float(fitted[0] / spread), _influences(truth, design, guess)[0] / spread


def offset_to_prevalence(truth: Mask, logits: Floats, weights: Floats) -> Floats:
    """Find what to add to logits, (..., rows), so that the mean probability is the prevalence."""
    shares = weights / weights.sum()
    prevalence = np.asarray(shares @ truth)
    offset = logit(prevalence) - logits @ shares
    for _ in range(200):
        guess = sigmoid(logits + offset[..., None])
        step = (prevalence - guess @ shares) / ((guess * (1 - guess)) @ shares + 1e-12)
        offset = offset + step.clip(-1, 1)
        if np.abs(step).max() < 1e-8:
            break
    return np.asarray(offset)


def _inverse_curvature(design: Floats, guess: Floats) -> Floats:
    curvature = design.T * (guess * (1 - guess)) @ design
    return np.asarray(np.linalg.inv(curvature + 1e-12 * np.eye(len(curvature))))


def _influences(truth: Mask, design: Floats, guess: Floats) -> Floats:
    """Say how far leaving out each row would move a logistic regression: (coefficients, rows)."""
    pulls = _inverse_curvature(design, guess) @ design.T
    leverage = (pulls * design.T).sum(0) * guess * (1 - guess)
    return np.asarray(pulls * (truth - guess) / (1 - leverage).clip(0.01))
