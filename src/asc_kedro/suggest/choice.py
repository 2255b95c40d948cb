"""Choosing the slides whose labels would teach a linear model the most about all the others.

A label is taken to be w.z plus noise, where z is a slide's direction and w is unknown, with a unit
Gaussian prior. How uncertain w.z remains depends on which slides are labelled, and not on their
labels. Each step takes the slide that most lowers that uncertainty, summed over the cohort: the
sequential transductive experimental design of Yu, Bi and Tresp (2006).
"""

from typing import NamedTuple

import numpy as np

from asc_kedro.runtime.arrays import Floats, Integers, Mask

NOISE = 0.3
"""The variance of a label about w.z, whose own variance is 1."""
SCRAP_NOISE = 0.1
"""Is added for a slide of the median size, and ten times as much for one with a tenth of its tiles."""


class Choice(NamedTuple):
    """A slide's row, and the share of the cohort's whole uncertainty that its label would remove."""

    row: int
    share: float


def choose(
    points: Floats, tiles: Integers, patients: Integers, labelled: Mask, count: int
) -> list[Choice]:
    """Choose up to `count` slides, each of another patient who has no labelled slide.

    `points` are the slides' `directions`, and `tiles` their sizes. Each patient counts once.
    """
    noise = NOISE + SCRAP_NOISE * np.median(tiles) / tiles
    weights = 1 / np.bincount(patients)[patients]
    weights /= weights.sum()
    # The product of two of these rows is the covariance that the labels leave between two slides.
    unknown = _after_labels(points, labelled, noise)
    shared = np.einsum("ij,ij->i", unknown @ ((unknown.T * weights) @ unknown), unknown)
    is_open, chosen = ~np.isin(patients, patients[labelled]), list[Choice]()
    while len(chosen) < count and is_open.any():
        variances = np.einsum("ij,ij->i", unknown, unknown) + noise
        gains = np.where(is_open, shared / variances, -np.inf)
        row = int(gains.argmax())
        chosen.append(Choice(row, float(gains[row])))
        is_open &= patients != patients[row]
        # Each covariance falls by the product of two of these, so `shared` needs no second pass.
        drop = unknown @ unknown[row] / np.sqrt(variances[row])
        shared += drop * (drop * (weights @ drop**2) - 2 * unknown @ ((weights * drop) @ unknown))
        unknown = _after_labels(unknown, np.arange(len(points)) == row, noise)
    return chosen


def _after_labels(points: Floats, labelled: Mask, noise: Floats) -> Floats:
    """Multiply the points by the square root of w's covariance, given labels of these slides."""
    if not labelled.any():
        return points
    evidence = points[labelled] / np.sqrt(noise[labelled, None])
    _, strengths, axes = np.linalg.svd(evidence, full_matrices=False)
    return np.asarray(points - (points @ axes.T * (1 - (1 + strengths**2) ** -0.5)) @ axes)
