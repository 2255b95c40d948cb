"""Two classes, of which one is positive."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from asc_kedro.stats.intervals import Estimate
from asc_kedro.stats.outcomes import Outcomes
from asc_kedro.tasks.classes import METRICS, Classification, mean_recall
from asc_kedro.tasks.task import Metric, Target


class Binary(Classification):
    """The classes are (negative, positive), and the one output is the positive class."""

    kind: str = "binary"
    site_metrics: ClassVar[tuple[str, ...]] = ("sensitivity", "specificity")
    metrics: ClassVar[dict[str, Metric]] = METRICS

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.classes[1:]

    @property
    def rule(self) -> str:
        return f"{self.classes[1]} if its score reaches its threshold"

    def name(self, target: Target) -> str:
        return self.classes[int(target[0])]

    def describe(self, targets: Sequence[Target]) -> str:
        return f"Classes: {self.class_counts(targets)}; {self.classes[1]} is positive"

    def by_class(self, outputs: NDArray[Any]) -> NDArray[Any]:
        return np.concatenate([1 - outputs, outputs], -1).astype(outputs.dtype)

    def summary(
        self, outcomes: Outcomes, by_output: list[dict[str, Estimate]]
    ) -> dict[str, Estimate]:
        return by_output[0] | {
            "accuracy": outcomes.accuracy(),
            "balanced_accuracy": mean_recall(by_output, "sensitivity", "specificity"),
        }
