"""One method's scores beside the targets, over all of its folds and seeds."""

from dataclasses import dataclass

import numpy as np

from asc_kedro.runtime.arrays import Floats, Integers, Mask
from asc_kedro.stats.intervals import Estimate


@dataclass(frozen=True)
class Rows:
    """One row each time that a case, which is a slide or a patient, was tested. All are numbered from 0."""

    cases: Integers
    patients: Integers
    folds: Integers
    passes: Integers
    """A pass is one seed's run through folds that share no patient."""

    @staticmethod
    def of(patients: Integers) -> "Rows":
        """Number one fold's cases."""
        zeros = np.zeros(len(patients), int)
        return Rows(np.arange(len(patients)), patients, zeros, zeros)

    @property
    def numbers(self) -> dict[str, Integers]:
        return {name: getattr(self, name) for name in ("cases", "patients", "folds", "passes")}

    def mean(self, values: Floats | Mask, weights: Floats | Mask | None = None) -> Estimate:
        """Take a weighted mean of the rows' values, which lie between 0 and 1."""
        weights = np.ones(len(values)) if weights is None else weights
        if not (total := weights.sum()):
            return self.undefined
        shares, value = weights / total, min(1.0, float((values * weights).sum() / total))
        pulls = shares * (values - value)
        # If all rows agree, nothing shows that a patient's slides can differ: they count as one.
        units = np.bincount(self.cases if pulls @ pulls > 1e-24 else self.patients, shares)
        return Estimate(value, self.by_patient(pulls), 1 / float(units @ units))

    def smooth(
        self, value: float, pulls: Floats, limits: tuple[float, float], unit: float = 1
    ) -> Estimate:
        """Wrap a value that is no share. It errs by the mean of the rows' `pulls`.

        One case that pulls by a `unit` is added, for the surprise that a small cohort may lack.
        """
        patients = int(self.patients.max()) + 1
        influence = np.append(self.by_patient(pulls) / len(pulls), unit / patients)
        return Estimate(value, influence, patients, is_share=False, limits=limits)

    @property
    def undefined(self) -> Estimate:
        return Estimate(float("nan"), np.zeros(self.patients.max() + 1), 1)

    def by_patient(self, influences: Floats) -> Floats:
        return np.bincount(self.patients, influences).astype(float)

    def rows_by_pass(self) -> list[Integers]:
        return [np.flatnonzero(self.passes == key) for key in range(self.passes.max() + 1)]


@dataclass(frozen=True)
class Cases(Rows):
    """Each row has its target and its scores, and the thresholds, baselines and spreads of its fit."""

    targets: Floats
    scores: Floats
    thresholds: Floats
    baselines: Floats
    spreads: Floats
