"""How the tasks are fitted whose target is one number: a measurement, or a grade's rank."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from asc_kedro.runtime.arrays import Floats, Mask
from asc_kedro.stats.calibration import mean_slope
from asc_kedro.stats.regression import Likelihood, least_squares, ridge
from asc_kedro.tasks.graded import Graded
from asc_kedro.tasks.task import Checks, Metric

if TYPE_CHECKING:
    from torch import Tensor

OUTLIER = 2.0
"""An error of more standard deviations than this pulls no harder (Huber's loss)."""
PENALTY = 1.5
"""Of the ridge regression, for each feature."""
USUAL_SLOPE = 0.5
"""A score's correlation with the target, before any is seen."""
SITE_SHARE = 0.05
"""The share of the errors' variance that check slides may have in common, such as one site's."""
SPEARMAN = Metric(
    "Spearman correlation",
    "How well the scores put the cases in order. 0 is chance, and 1 perfect.",
)


class Numbers(Graded):
    """A logit is the target in standard deviations from the training slides' mean."""

    linear_model: ClassVar[str] = "ridge regression"
    loss_name: ClassVar[str] = "Huber's loss on the standardised target"
    calibration_name: ClassVar[str] = "a straight line"

    @property
    def outputs(self) -> tuple[str, ...]:
        return ("value",)

    def order(self, targets: Floats) -> tuple[Floats, Mask]:
        return -targets[:, 0], np.ones(len(targets), bool)

    def excess(self, targets: Floats) -> Floats:
        centre, spread = unit_of(targets)
        return np.asarray((targets[:, 0].astype(np.float64) - centre) / spread)

    def loss_terms(self, targets: Floats) -> Floats:
        return np.stack([self.excess(targets), np.full(len(targets), 0.5)], 1)[:, :, None]

    def gradient(self, logits: "Tensor", first: "Tensor", second: "Tensor") -> "Tensor":
        return (logits - first).clamp_(-OUTLIER, OUTLIER).mul_(second)

    def losses(self, logits: Floats, targets: Floats) -> Floats:
        values, weights = self.loss_terms(targets).swapaxes(0, 1)[:, :, None, None]
        errors = np.abs(logits - values)
        pulls = errors.clip(max=OUTLIER)
        return np.asarray((weights * pulls * (errors - pulls / 2)).mean((2, 3)))

    def likelihood(self, features: Floats, targets: Floats, output: int = 0) -> Likelihood:
        return least_squares(features, self.excess(targets))

    def fit_linear(self, features: Floats, targets: Floats) -> tuple[Floats, Floats]:
        penalty = PENALTY * features.shape[1]
        weights = ridge(features, lambda rows: self.likelihood(rows, targets), penalty)
        return weights[:, None], np.zeros(1)

    def calibrate(self, logits: Floats, checks: Checks, offsets: Floats) -> tuple[Floats, Floats]:
        """Fitted logits are already centred, so the intercept is shrunk as far as it may be chance."""
        centre, spread = unit_of(checks.training_targets)
        wanted, weights = ((checks.targets - centre) / spread - offsets)[:, 0], checks.weights

        def likelihoods(candidates: Floats) -> Floats:
            errors = wanted - candidates
            errors -= np.average(errors, 1, weights)[:, None]
            return np.asarray(-weights.sum() / 2 * np.log(errors**2 @ weights + 1e-12))

        slope = mean_slope(logits[:, 0], likelihoods, USUAL_SLOPE)
        errors = wanted - slope * logits[:, 0]
        bias = np.average(errors, weights=weights)
        chance = np.average((errors - bias) ** 2, weights=weights) * (
            1 / weights.sum() + SITE_SHARE
        )
        return np.array([slope]), np.array([bias**3 / (bias**2 + chance + 1e-12)])


def unit_of(targets: Floats) -> tuple[float, float]:
    """Give the targets' mean and standard deviation."""
    return float(targets.mean(dtype=np.float64)), float(targets.std(dtype=np.float64)) or 1.0
