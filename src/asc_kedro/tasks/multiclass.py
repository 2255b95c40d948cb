"""Several classes, of which a slide has one and none is positive."""

from collections.abc import Sequence

import numpy as np

from asc_kedro.runtime.arrays import Floats, Mask
from asc_kedro.runtime.errors import UserError
from asc_kedro.stats.intervals import Estimate
from asc_kedro.stats.outcomes import Outcomes
from asc_kedro.tasks.classes import Classification, mean_metrics, mean_recall, prevalence_weights
from asc_kedro.tasks.task import Checks, Target


class Multiclass(Classification):
    kind: str = "multiclass"

    @property
    def rule(self) -> str:
        return "the class with the highest score / threshold"

    def describe(self, targets: Sequence[Target]) -> str:
        none = "neither" if len(self.classes) == 2 else "none"
        return f"Classes: {self.class_counts(targets)}; {none} is positive"

    def scores(self, logits: Floats) -> Floats:
        """Take a softmax over the K classes.

        Each class's logit is against the rest, so a difference of two counts the evidence K / (K - 1)
        times. Normalising sigmoids instead would lose the ranking wherever they saturate.
        """
        evidence = logits.astype(np.float64).mean(1) * (1 - 1 / logits.shape[2])
        return np.asarray(np.exp(evidence - np.logaddexp.reduce(evidence, axis=1, keepdims=True)))

    def calibrate(self, logits: Floats, checks: Checks, offsets: Floats) -> tuple[Floats, Floats]:
        """Shift each class's calibrated logit until its mean score is its share of the slides.

        Classes calibrated one by one lose that in the softmax, which would favour the commonest.
        """
        slopes, intercepts = super().calibrate(logits, checks, offsets)
        # Near a prevalence p, a class's log probability moves 1 - p times as fast as its logit.
        slopes = slopes * (1 - checks.prevalence) / (1 - 1 / len(self.classes))
        weights = prevalence_weights(checks)[checks.targets > 0]
        for _ in range(200):
            scores = self.scores((slopes * logits + intercepts + offsets)[:, None])
            step = np.log(checks.prevalence / np.average(scores, 0, weights))
            intercepts = intercepts + step - step.mean()
            if np.abs(step).max() < 1e-6:
                break
        return slopes, intercepts

    def require_positive_class(self, setting: str) -> None:
        raise UserError(f"{setting} needs a positive class. Name one with cohort.positive.")

    def decide(self, scores: Floats, thresholds: Floats) -> Mask:
        return np.asarray(np.eye(scores.shape[1], dtype=bool)[(scores / thresholds).argmax(1)])

    def summary(
        self, outcomes: Outcomes, by_output: list[dict[str, Estimate]]
    ) -> dict[str, Estimate]:
        return mean_metrics(by_output) | {
            "accuracy": outcomes.accuracy(),
            "balanced_accuracy": mean_recall(by_output, "sensitivity"),
        }
