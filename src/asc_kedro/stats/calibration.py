"""Turning scores into probabilities."""

import numpy as np

from asc_kedro.runtime.arrays import Floats, Mask

LEAST_SLOPE = 0.05


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits.astype(np.float64))))


def platt(truth: Mask, score: Floats) -> tuple[float, float]:
    """Fit P(positive) = sigmoid(slope * score + intercept), and return both (Platt, 1999).

    Targets are pulled in from 0 and 1 by one case each, so that a few slides cannot give certainty.
    The slope stays positive: chance on a few slides is no reason to turn a classifier around.
    """
    positives, negatives = truth.sum(), (~truth).sum()
    target = np.where(truth, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    centre, spread = score.mean(), max(score.std(), 1e-6)
    design = np.stack([(score - centre) / spread, np.ones(len(score))], 1)
    fitted = np.zeros(2)
    for _ in range(50):
        guess = sigmoid(design @ fitted)
        curvature = design.T * (guess * (1 - guess)) @ design + 1e-6 * np.eye(2)
        fitted += np.linalg.solve(curvature, design.T @ (target - guess)).clip(-1, 1)
    odds = target.sum() / (1 - target).sum()
    slope, intercept = fitted if fitted[0] >= LEAST_SLOPE else (LEAST_SLOPE, np.log(odds))
    return float(slope / spread), float(intercept - slope * centre / spread)
