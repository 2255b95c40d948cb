"""Classes that have an order, such as grades."""

from collections import Counter
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from asc_kedro.runtime.arrays import Floats, Integers
from asc_kedro.stats.agreement import quadratic_kappa, spearman
from asc_kedro.stats.calibration import logit, offset_to_prevalence, platt, sigmoid
from asc_kedro.stats.cases import Cases
from asc_kedro.stats.intervals import Estimate, class_mean
from asc_kedro.stats.outcomes import Outcomes
from asc_kedro.tasks.classes import METRICS
from asc_kedro.tasks.graded import standard_scores, weighted_quantiles
from asc_kedro.tasks.numbers import SPEARMAN, Numbers
from asc_kedro.tasks.task import Checks, Metric, Target, named_columns


class Ordinal(Numbers):
    """A target is its class's rank, from 0. All classes share one score, which few slides can fit.

    For K classes, the thresholds are the K - 1 scores at which each higher class begins; then the
    K - 1 offsets and the one slope of a proportional-odds model, which gives the probabilities.
    """

    kind: str = "ordinal"

    reads: ClassVar[str] = "grades"
    headline: ClassVar[str] = "kappa"
    side_metrics: ClassVar[tuple[str, ...]] = ("spearman", "accuracy")
    site_metrics: ClassVar[tuple[str, ...]] = ("accuracy",)
    metrics: ClassVar[dict[str, Metric]] = {
        "kappa": Metric(
            "quadratic kappa",
            "Agreement with the labels, where being two classes out costs four times one. 0 is chance.",
        ),
        "spearman": SPEARMAN,
        **{name: METRICS[name] for name in ("accuracy", "balanced_accuracy")},
    }

    @property
    def question(self) -> str:
        return " < ".join(self.classes)

    @property
    def rule(self) -> str:
        return "the highest class whose threshold the value reaches"

    def name(self, target: Target) -> str:
        return self.classes[int(target[0])]

    def target_of(self, name: str) -> Target:
        return (self.classes.index(name),)

    def describe(self, targets: Sequence[Target]) -> str:
        counts = Counter(map(self.name, targets))
        return "Ordered classes: " + " < ".join(f"{c} ({counts[c]:,})" for c in self.classes)

    def scarcest(self, targets: Floats) -> int:
        return int(self._flags(targets).sum(0).min())

    def lack(self, targets: Floats, slides: str) -> str | None:
        counts = zip(self.classes, self._flags(targets).sum(0), strict=True)
        return next((f"none of the {slides} is {name}" for name, n in counts if not n), None)

    def thresholds(self, scores: Floats, checks: Checks, calibrated: bool) -> Floats:
        """Cut so that each class is called as often as it occurs. The likeliest class would rarely be an outer one."""
        shares = np.average(self._flags(checks.typical_targets), 0, checks.typical_weights)
        flags, values = self._flags(checks.targets), scores[:, 0]
        weights = checks.weights * (flags @ (shares / np.average(flags, 0, checks.weights)))
        above = [checks.targets[:, 0] >= rank for rank in range(1, len(self.classes))]
        slope = np.mean([platt(truth, values, weights)[0] for truth in above])
        offsets = [offset_to_prevalence(truth, slope * values, weights) for truth in above]
        return np.array(
            [*weighted_quantiles(values, weights, shares.cumsum()[:-1]), *offsets, slope]
        )

    def ranks(self, scores: Floats, thresholds: Floats) -> Integers:
        return np.asarray((scores >= self._cuts(thresholds)).sum(-1))

    def probabilities(self, scores: Floats, thresholds: Floats) -> Floats:
        """Give each class's probability: (slides, classes)."""
        offsets, slope = thresholds[..., len(self.classes) - 1 : -1], thresholds[..., -1:]
        return np.asarray(-np.diff(sigmoid(slope * scores + offsets), prepend=1, append=0))

    def calls(self, scores: Floats, thresholds: Floats) -> list[str]:
        return [self.classes[rank] for rank in self.ranks(scores, thresholds)]

    def columns(self, scores: Floats, thresholds: Floats) -> dict[str, object]:
        return {
            "predicted": self.calls(scores, thresholds),
            "value": scores[:, 0].tolist(),
            **named_columns("threshold", self.classes[1:], self._cuts(thresholds)),
            "rule": self.rule,
            **named_columns("score", self.classes, self.probabilities(scores, thresholds)),
        }

    def explain(self, scores: Floats, thresholds: Floats) -> str:
        cuts = ", ".join(f"{cut:z.2f}" for cut in self._cuts(thresholds))
        return f"Value {scores[0]:z.2f}, thresholds {cuts}"

    def outcomes(self, cases: Cases) -> Outcomes:
        scores = self.probabilities(cases.scores, cases.thresholds)
        evidence = logit(scores) - logit(self.probabilities(cases.baselines, cases.thresholds))
        return Outcomes(
            truth=self._flags(cases.targets) > 0,
            predicted=self._flags(self.ranks(cases.scores, cases.thresholds)) > 0,
            scores=scores,
            evidence=evidence,
            ranking=evidence,
            **cases.numbers,
        )

    def measure(self, cases: Cases, calibration: bool = True) -> dict[str, Estimate]:
        calls, ranks = 1.0 * self.ranks(cases.scores, cases.thresholds), cases.targets[:, 0]
        recalls = [cases.mean(calls == ranks, flags) for flags in self._flags(ranks).T]
        return {
            "kappa": quadratic_kappa(cases, calls, ranks),
            "spearman": spearman(cases, standard_scores(cases), ranks),
            "accuracy": cases.mean(calls == ranks),
            "balanced_accuracy": class_mean(recalls, disjoint=True),
        }

    def misses(self, scores: Floats, targets: Floats, thresholds: Floats) -> Floats:
        edges, ranks = np.r_[-np.inf, self._cuts(thresholds), np.inf], targets[:, 0].astype(int)
        return np.asarray(np.maximum(edges[ranks] - scores[:, 0], scores[:, 0] - edges[ranks + 1]))

    def _cuts(self, thresholds: Floats) -> Floats:
        return thresholds[..., : len(self.classes) - 1]

    def _flags(self, ranks: Floats | Integers) -> Floats:
        return np.asarray(np.eye(len(self.classes))[ranks.ravel().astype(int)])
