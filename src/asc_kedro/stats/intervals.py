"""Estimates, and their 95% intervals, which treat patients and not slides as independent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from asc_kedro.runtime.arrays import Floats, Mask

Z = 1.959964
CROSS_VALIDATED = 2
"""The `variance_inflation` of cross-validation, and so of the inner folds' check slides."""


class Interval(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """A metric's value, with what its interval needs. NaN where the metric is undefined."""

    value: float
    influence: Floats
    """How far each patient pulls the value, (patients,). Their squares add up to its variance."""
    size: float
    """How many independent cases it rests on, by their counts alone."""
    is_share: bool = True
    """Whether it lies between 0 and 1."""
    limits: tuple[float, float] = (-math.inf, math.inf)
    """What no interval passes, if it is not a share."""

    @property
    def variance(self) -> float:
        return float(self.influence @ self.influence)

    def interval(self, inflation: float = 1) -> Interval:
        """Bound the value, with its variance multiplied by `inflation`.

        A share gets Wilson's interval, which holds near 0 and 1, at the number of cases that gives
        its variance. A few patients can agree by luck, so that number is at most `size`.
        """
        value = self.value
        if not self.is_share:
            from scipy.special import stdtrit

            half = stdtrit(max(1, self.size - 1), 0.975) * np.sqrt(inflation * self.variance)
            return Interval(value, *np.clip([value - half, value + half], *self.limits).tolist())
        spread = value * (1 - value)
        size = self.size
        if spread > 1e-12 and self.variance > 0:
            size = min(size, spread / self.variance)
        low, high = (_wilson_bound(value, size, inflation, side) for side in (-1, 1))
        return Interval(value, min(value, low), max(value, high))

    def minus(self, other: "Estimate") -> "Estimate":
        """Subtract an estimate from the same patients, so that what both share cancels.

        Half a case that could go either way is added: two perfect scores are not proven equal.
        """
        if np.isnan(self.value - other.value):
            return replace(self, value=math.nan)
        influence = np.append(self.influence - other.influence, 0.5 / self.size)
        return Estimate(self.value - other.value, influence, self.size, is_share=False)


def class_mean(estimates: Sequence[Estimate], disjoint: bool = False) -> Estimate:
    """Average the classes' estimates, each weighing the same.

    Unless they rest on `disjoint` cases, two count as one: each is then part of the other's rest.
    """
    harmonic_size = len(estimates) / max(1e-12, sum(1 / estimate.size for estimate in estimates))
    return Estimate(
        value=sum(estimate.value for estimate in estimates) / len(estimates),
        influence=np.mean([estimate.influence for estimate in estimates], axis=0),
        size=float(harmonic_size * max(1, len(estimates) / (1 if disjoint else 2))),
        is_share=estimates[0].is_share,
    )


def variance_inflation(tested: Mask, trained: Mask) -> float:
    """Say by how much a design multiplies the variance: 1 for one split, 2 for cross-validation.

    Where two patients each help to train the model that tests the other, a chance likeness between
    them is counted twice. With W[i, j] the number of folds that test i and train on j, the factor is
    1 + sum(W * W.T) / sum(W * W). That is exact for a linear classifier on noise, and more than
    enough where there is signal. Shapes: both (folds, patients).
    """
    tests, trains = tested.astype(float), trained.astype(float)
    crossed = tests @ trains.T
    one_way = ((tests @ tests.T) * (trains @ trains.T)).sum()
    return float(1 + (crossed * crossed.T).sum() / max(1, one_way))


def _wilson_bound(value: float, size: float, inflation: float, side: int) -> float:
    """Find the furthest share, below or above `value`, that lies within Z of its own standard errors.

    A share near 0 or 1 is not made by chance likenesses, so the inflation fades towards both.
    """
    bound = 0.5
    for _ in range(8):
        pull = Z**2 / size * (1 + (inflation - 1) * 4 * bound * (1 - bound))
        half = math.sqrt(pull * value * (1 - value) + pull**2 / 4)
        bound = min(1, max(0, (value + pull / 2 + side * half) / (1 + pull)))
    return bound
