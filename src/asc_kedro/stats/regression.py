"""Penalised linear models of any likelihood, by Newton's method."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from asc_kedro.runtime.arrays import Floats, Mask
from asc_kedro.stats.calibration import offset_to_prevalence, sigmoid

Likelihood = Callable[[Floats], tuple[float, Floats, Floats]]
"""Maps coefficients to the log likelihood, its gradient, and minus its Hessian. It needs no intercept."""


class Fitted(NamedTuple):
    coefficients: Floats
    curvature: Floats
    """The inverse of the coefficients' covariance."""
    evidence: float
    """The log of the Bayes factor against all coefficients being 0, by Laplace's approximation."""


def maximise(likelihood: Likelihood, penalties: Floats) -> Fitted:
    """Find the likeliest coefficients, each with a normal prior whose variance is 1 / its penalty."""

    def penalised(at: Floats) -> tuple[float, Floats, Floats]:
        value, gradient, curvature = likelihood(at)
        prior = float(penalties @ at**2) / 2
        return value - prior, gradient - penalties * at, curvature + np.diag(penalties)

    coefficients: Floats = np.zeros(len(penalties))
    value, gradient, curvature = penalised(coefficients)
    null = value
    for _ in range(50):
        step = np.linalg.solve(curvature, gradient)
        if step @ gradient < 1e-12:
            break
        while not (trial := penalised(coefficients + step))[0] >= value - 1e-9:
            step = step / 2
        coefficients, (value, gradient, curvature) = coefficients + step, trial
    volume = (np.log(penalties).sum() - np.linalg.slogdet(curvature)[1]) / 2
    return Fitted(coefficients, curvature, float(value - null + volume))


def logistic(features: Floats, truth: Mask) -> Likelihood:
    def likelihood(coefficients: Floats) -> tuple[float, Floats, Floats]:
        logits = features @ coefficients
        logits = logits + offset_to_prevalence(truth, logits, np.ones(len(truth)))
        guess = sigmoid(logits)
        weights = guess * (1 - guess) + 1e-12
        centred = features - np.average(features, 0, weights)
        value = float((logits * truth - np.logaddexp(0, logits)).sum())
        return value, centred.T @ (truth - guess), centred.T * weights @ centred

    return likelihood


def least_squares(features: Floats, values: Floats) -> Likelihood:
    """Take the noise's variance for 1, which is cautious where `values` are standardised."""
    centred = features - features.mean(0)
    curvature = centred.T @ centred

    def likelihood(coefficients: Floats) -> tuple[float, Floats, Floats]:
        errors = values - values.mean() - centred @ coefficients
        return -float(errors @ errors) / 2, centred.T @ errors, curvature

    return likelihood


def ridge(features: Floats, likelihood: Callable[[Floats], Likelihood], penalty: float) -> Floats:
    """Fit weights, (width,), under one penalty. They lie in the span of the rows, which may be far narrower."""
    left, lengths, axes = np.linalg.svd(features, full_matrices=False)
    fitted = maximise(likelihood(left * lengths), np.full(len(lengths), penalty))
    return np.asarray(fitted.coefficients @ axes)
