"""A number, such as a biomarker's level."""

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from asc_kedro.runtime.arrays import Floats
from asc_kedro.stats.agreement import mean_error, r_squared, spearman
from asc_kedro.stats.cases import Cases
from asc_kedro.stats.intervals import Estimate
from asc_kedro.tasks.graded import quantile_bins
from asc_kedro.tasks.numbers import SPEARMAN, Numbers, unit_of
from asc_kedro.tasks.task import Checks, Metric, Target

COVERAGE = 0.9
STRATA = 5


class Regression(Numbers):
    """The thresholds are the target's mean and standard deviation, and half the width of an interval."""

    kind: str = "regression"
    quantity: str = "label"
    """What the number is called."""

    reads: ClassVar[str] = "numbers"
    fewest_checks: ClassVar[int] = 9
    """With fewer errors to go by, no interval holds nine times in ten."""
    headline: ClassVar[str] = "spearman"
    side_metrics: ClassVar[tuple[str, ...]] = ("r2", "mae")
    site_metrics: ClassVar[tuple[str, ...]] = ("mae",)
    metrics: ClassVar[dict[str, Metric]] = {
        "spearman": SPEARMAN,
        "r2": Metric("R²", "The share of the variance that is explained. 0 is guessing the mean."),
        "mae": Metric("mean absolute error", "In the label's own unit."),
        "coverage": Metric(
            "coverage", f"The share of labels within their interval. {COVERAGE:.2f} is promised."
        ),
    }

    @property
    def question(self) -> str:
        return "a number" if self.quantity == "label" else self.quantity

    @property
    def rule(self) -> str:
        return f"a value, with an interval that holds the label {COVERAGE:.0%} of the time"

    def name(self, target: Target) -> str:
        return f"{target[0]:.10g}"

    def group(self, target: Target) -> str:
        return "labelled"

    def describe(self, targets: Sequence[Target]) -> str:
        low, median, high = np.quantile(targets, [0, 0.5, 1])
        return f"Regression: {len(targets):,} numbers from {low:g} to {high:g}, median {median:g}"

    def strata(self, targets: Sequence[Target]) -> list[Target]:
        return [(part,) for part in quantile_bins([value for (value,) in targets], STRATA)]

    def scarcest(self, targets: Floats) -> int:
        """Count the slides on the thinner side of the mean."""
        above = int(self.sides(targets).sum())
        return min(above, len(targets) - above)

    def lack(self, targets: Floats, slides: str) -> str | None:
        return None if len(np.unique(targets)) > 1 else f"the {slides} do not differ in label"

    def thresholds(self, scores: Floats, checks: Checks, calibrated: bool) -> Floats:
        """The interval is split conformal: of n patients' errors, it holds the ceil(0.9 (n + 1)) smallest."""
        centre, spread = unit_of(checks.training_targets)
        errors = np.abs(centre + spread * scores - checks.targets)[:, 0]
        order, patients = np.argsort(errors), round(checks.weights.sum())
        wanted = min(patients, math.ceil(COVERAGE * (patients + 1) - 1e-9))
        place = checks.weights[order].cumsum().searchsorted(wanted - 1e-6)
        return np.array([centre, spread, errors[order[place]]])

    def values(self, scores: Floats, thresholds: Floats) -> Floats:
        """Give the scores in the label's unit."""
        return np.asarray(thresholds[..., 0] + thresholds[..., 1] * scores[..., 0])

    def calls(self, scores: Floats, thresholds: Floats) -> list[str]:
        return [f"{value:.4g}" for value in self.values(scores, thresholds)]

    def columns(self, scores: Floats, thresholds: Floats) -> dict[str, object]:
        values, half = self.values(scores, thresholds), thresholds[..., 2]
        return {
            "value": values.tolist(),
            "low": (values - half).tolist(),
            "high": (values + half).tolist(),
        }

    def explain(self, scores: Floats, thresholds: Floats) -> str:
        value, half = self.values(scores, thresholds), thresholds[2]
        return f"{COVERAGE:.0%} interval: {value - half:.4g} to {value + half:.4g}"

    def scale_columns(self, baselines: Floats, spreads: Floats) -> dict[str, object]:
        return {}

    def measure(self, cases: Cases, calibration: bool = True) -> dict[str, Estimate]:
        values, labels = self.values(cases.scores, cases.thresholds), cases.targets[:, 0]
        return {
            # Each fold's mean is lower for having left out high labels, so it must not be ranked.
            "spearman": spearman(cases, cases.scores[:, 0], labels),
            "r2": r_squared(cases, values, labels),
            "mae": mean_error(cases, values, labels),
            "coverage": cases.mean(np.abs(values - labels) <= cases.thresholds[:, 2]),
        }

    def misses(self, scores: Floats, targets: Floats, thresholds: Floats) -> Floats:
        return np.asarray(np.abs(self.values(scores, thresholds) - targets[:, 0]) - thresholds[2])
