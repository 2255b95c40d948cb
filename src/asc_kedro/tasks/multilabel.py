"""Several labels, each of which a slide has or lacks."""

from collections.abc import Sequence

from asc_kedro.stats.intervals import Estimate
from asc_kedro.stats.outcomes import Outcomes
from asc_kedro.tasks.classes import Classification, mean_metrics, mean_recall
from asc_kedro.tasks.task import Target


class Multilabel(Classification):
    kind: str = "multilabel"

    @property
    def question(self) -> str:
        return ", ".join(self.classes)

    @property
    def rule(self) -> str:
        return "each label whose score reaches its threshold"

    def describe(self, targets: Sequence[Target]) -> str:
        counts = zip(self.classes, map(sum, zip(*targets, strict=True)), strict=True)
        return "Labels, each present or not: " + ", ".join(f"{name} ({n:,})" for name, n in counts)

    def summary(
        self, outcomes: Outcomes, by_output: list[dict[str, Estimate]]
    ) -> dict[str, Estimate]:
        """Accuracy is the share of a case's labels that are called rightly."""
        return mean_metrics(by_output) | {
            "accuracy": outcomes.mean((outcomes.truth == outcomes.predicted).mean(1)),
            "balanced_accuracy": mean_recall(by_output, "sensitivity", "specificity"),
        }
