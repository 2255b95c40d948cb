"""95% intervals from resampling patients."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from asc_kedro.runtime.arrays import Floats

RESAMPLES = 1000
Z = 1.959964


class Interval(NamedTuple):
    value: float
    low: float
    high: float


class Resampling:
    """One bootstrap of patients, shared by all folds and methods so that differences are paired.

    Sample 0 is the cohort as it is.
    """

    def __init__(self, patients: Iterable[str], seed: int = 0) -> None:
        self._places = {name: place for place, name in enumerate(sorted(set(patients)))}
        count = len(self._places)
        draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES)
        self._counts = np.vstack([np.ones(count), draws]).astype(np.float32)

    def weights(self, patients: Sequence[str]) -> Floats:
        """Say how often each slide counts in each sample, from its patient: (samples, slides)."""
        return self._counts[:, [self._places[name] for name in patients]]


def mean_defined(samples: Sequence[Floats]) -> Floats:
    """Average over folds and seeds, leaving out those in which a sample lacks a class."""
    defined = ~np.isnan(samples)
    return np.asarray(
        np.where(defined.any(0), np.nansum(samples, 0) / defined.sum(0).clip(1), np.nan)
    )


def share_interval(samples: Floats, rarest: int) -> Interval:
    """Bound a metric that lies in [0, 1] by Wilson's interval, at the size that gives its variance.

    Percentiles are too narrow near 0 and 1, and at them have no width: there the size is `rarest`,
    the number of patients in the smallest class.
    """
    value, variance = float(samples[0]), float(np.nanvar(samples[1:]))
    size = value * (1 - value) / variance if variance > 1e-12 and 0 < value < 1 else max(1, rarest)
    middle = (value + Z**2 / (2 * size)) / (1 + Z**2 / size)
    half = (
        Z * np.sqrt(max(0, value * (1 - value)) / size + Z**2 / (4 * size**2)) / (1 + Z**2 / size)
    )
    return Interval(value, max(0, float(middle - half)), min(1, float(middle + half)))


def percentile_interval(samples: Floats) -> Interval:
    low, high = np.nanpercentile(samples[1:], [2.5, 97.5])
    return Interval(float(samples[0]), float(low), float(high))
