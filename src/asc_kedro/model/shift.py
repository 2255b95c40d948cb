"""Testing whether a batch of new slides, as a whole, lies outside what a model was made from.

A slide's surprise is the part of its mean embedding that no mix of the known slides explains: a
Gaussian process's variance. Another hospital raises it a little on nearly every slide. Another mix
of the known classes or hospitals does not, as it would any test of equal distributions.
"""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist
from scipy.special import ndtr

from asc_kedro.model.novelty import directions, feature_scale
from asc_kedro.runtime.arrays import Floats, Integers

FEWEST_PATIENTS, MOST_SLIDES = 5, 1000
LEAST_SEPARATION, LARGEST_P = 0.8, 0.01
NOISE = 0.1
SAME_PATIENT_WITHIN = 0.6
"""Where patients are unknown, slides are one patient's within this share of the known slides' median distance."""


class Batch(NamedTuple):
    """Mean embeddings, (slides, width), and a number for each slide's patient, if they are known."""

    means: Floats
    patients: tuple[int, ...] = ()

    def thinned(self) -> "Batch":
        rows = np.linspace(0, len(self.means) - 1, min(len(self.means), MOST_SLIDES)).astype(int)
        return Batch(self.means[rows], self.patients and tuple(self.patients[row] for row in rows))


class Shift(NamedTuple):
    """`separation` is how often a new patient surprises more than a known one. NaN means untested."""

    patients: int
    separation: float = np.nan
    p: float = np.nan

    @property
    def is_alarming(self) -> bool:
        """Among hundreds of patients, even a difference that hardly matters has a small p."""
        return bool(self.separation >= LEAST_SEPARATION and self.p <= LARGEST_P)


def measure_shift(known: Batch, new: Batch) -> Shift:
    """Compare the two sides' patients by a one-sided Mann-Whitney test of their mean surprise."""
    known, new = known.thinned(), new.thinned()
    known_patients, new_patients = _patients(known, new)
    m, n = int(known_patients.max()) + 1, int(new_patients.max()) + 1
    if min(m, n) < FEWEST_PATIENTS:
        return Shift(n)
    by_slide = surprises(directions(np.vstack([known.means, new.means])), known_patients)
    patients = np.concatenate([known_patients, m + new_patients])
    by_patient = np.bincount(patients, by_slide) / np.bincount(patients)
    separation = float(np.mean(by_patient[m:, None] > by_patient[:m]))
    spread = np.sqrt((m + n + 1) / (12 * m * n))
    return Shift(n, separation, float(ndtr((0.5 - separation) / spread)))


def surprises(points: Floats, patients: Integers) -> Floats:
    """Give each point's variance. The first ones, of these `patients`, are the known slides.

    A known slide is explained without any slide of its patient, as a new one is.
    """
    count = len(patients)
    kernel = points @ points.T + 1 + NOISE * np.eye(len(points))
    inverse, across = np.linalg.inv(kernel[:count, :count]), kernel[:, :count]
    variances = kernel.diagonal() - (across @ inverse * across).sum(1)
    for patient in np.unique(patients):
        rows = np.flatnonzero(patients == patient)
        variances[rows] = np.linalg.inv(inverse[np.ix_(rows, rows)]).diagonal()
    return np.asarray(variances)


def _patients(known: Batch, new: Batch) -> list[Integers]:
    """Number each side's patients from 0. If unknown, they are clusters of very similar slides."""
    scale, numbers = feature_scale(known.means), list[Integers]()
    for means, patients in (known, new):
        if not patients and len(means) > 1:
            radius = SAME_PATIENT_WITHIN * np.median(pdist(known.means / scale))
            patients = tuple(fcluster(linkage(means / scale, "average"), radius, "distance"))
        numbers.append(np.unique(patients or [0], return_inverse=True)[1])
    return numbers
