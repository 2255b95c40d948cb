"""Every metric of one method's calls of classes, from all of its folds together."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asc_kedro.runtime.arrays import Floats, Integers, Mask
from asc_kedro.stats.calibration import calibration_intercept, calibration_slope, logit
from asc_kedro.stats.cases import Rows
from asc_kedro.stats.intervals import Estimate
from asc_kedro.stats.metrics import precision_above, share_beaten


class Comparison(NamedTuple):
    """Rows of positives and of negatives to rank against each other, and their share of the AUC."""

    positives: Integers
    negatives: Integers
    share: float


@dataclass(frozen=True)
class Outcomes(Rows):
    """Each row's truth, calls and scores: (rows, classes)."""

    truth: Mask
    predicted: Mask
    scores: Floats
    evidence: Floats
    """The log odds beyond those that the row's model gives where it knows nothing.

    Scores do not compare across folds: one that tests more positives has trained on fewer, and so
    gives everyone lower scores.
    """
    ranking: Floats
    """The evidence on one scale for all folds. A fold that tests the easy cases has been calibrated
    on the hard ones, and so gives everyone less evidence."""

    @classmethod
    def of_one_fold(cls, truth: Mask, scores: Floats, predicted: Mask) -> "Outcomes":
        """Take each row for a patient of its own."""
        rows, zeros = np.arange(len(truth)), np.zeros(len(truth), int)
        return cls(rows, rows, zeros, zeros, truth, predicted, scores, logit(scores), scores)

    def comparisons(self, column: int) -> Iterator[Comparison]:
        """Rank within each fold, which weighs by its cases. A fold that lacks a side borrows it."""
        truth = self.truth[:, column]
        for rows in self.rows_by_pass():
            sides = positives, negatives = rows[truth[rows]], rows[~truth[rows]]
            if not len(positives) or not len(negatives):
                continue
            counts = [np.bincount(self.folds[s], minlength=self.folds.max() + 1) for s in sides]
            has_both = counts[0] * counts[1] > 0
            for fold in np.flatnonzero(has_both):
                within = [side[self.folds[side] == fold] for side in sides]
                yield Comparison(within[0], within[1], sum(map(len, within)) / len(truth))
            if len(lone := positives[~has_both[self.folds[positives]]]):
                yield Comparison(lone, negatives, len(lone) / len(truth))
            if len(lone := negatives[~has_both[self.folds[negatives]]]):
                yield Comparison(positives, lone, len(lone) / len(truth))

    def auc(self, column: int) -> Estimate:
        """Average each row's share of rightly ordered pairs, as DeLong's method does."""
        ranking, (weights, right) = self.ranking[:, column], np.zeros((2, len(self.truth)))
        for positives, negatives, share in self.comparisons(column):
            for side, rivals, sign in ((positives, negatives, 1), (negatives, positives, -1)):
                beaten = share_beaten(sign * ranking[side], sign * ranking[rivals])
                weights[side] += share / len(side)
                right[side] += share / len(side) * beaten
        mean = self.mean(right / weights.clip(1e-300), weights)
        # Each side's weights should add up to 1, not to a half. On noise a row's share of right pairs
        # is uniform, with a third of a coin's variance.
        return Estimate(mean.value, 2 * mean.influence, 3 / 4 * mean.size)

    def auprc(self, column: int) -> Estimate:
        truth, (precision, counted) = self.truth[:, column], np.zeros((2, len(self.truth)))
        for rows in self.rows_by_pass():
            if len(positives := rows[truth[rows]]) not in (0, len(rows)):
                precision[positives] = precision_above(truth[rows], self.ranking[rows, column])
                counted[positives] = 1
        return self.mean(precision, counted)

    def brier(self, column: int) -> Estimate:
        errors = np.square(self.scores[:, column] - self.truth[:, column])
        mean = self.mean(errors)
        # Squared errors vary far less than calls do, so counts would overstate their variance.
        # One case is added instead, for the confident mistake that a small cohort may lack.
        return Estimate(mean.value, np.append(mean.influence, 1 / mean.size), np.inf)

    def measure(self, column: int, calibration: bool = False) -> dict[str, Estimate]:
        """Measure one class against the rest. Calls are counted over all rows together."""
        truth, called = self.truth[:, column], self.predicted[:, column]
        right = truth == called
        return {
            "auc": self.auc(column),
            "sensitivity": self.mean(right, truth),
            "specificity": self.mean(right, ~truth),
            "ppv": self.mean(right, called),
            "npv": self.mean(right, ~called),
            "f1": self.mean(right, 1.0 * truth + called),
            "auprc": self.auprc(column),
            "brier": self.brier(column),
        } | (self.calibration(column) if calibration else {})

    def calibration(self, column: int) -> dict[str, Estimate]:
        truth = self.truth[:, column]
        rarer = min(len(np.unique(self.patients[side])) for side in (truth, ~truth))
        undefined = float("nan"), np.zeros(len(truth))
        fits = {
            "calibration_slope": (calibration_slope, self.evidence[:, column]),
            "calibration_intercept": (calibration_intercept, logit(self.scores[:, column])),
        }
        found = {
            name: fit(truth, logits) if rarer > 1 else undefined
            for name, (fit, logits) in fits.items()
        }
        return {
            name: Estimate(value, self.by_patient(pulls), max(1, rarer), is_share=False)
            for name, (value, pulls) in found.items()
        }

    def accuracy(self) -> Estimate:
        return self.mean((self.truth == self.predicted).all(1))
