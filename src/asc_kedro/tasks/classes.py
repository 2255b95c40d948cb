"""What the tasks share whose outputs are classes: a target is 0 or 1 for each output."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from asc_kedro.runtime.arrays import Floats, Mask
from asc_kedro.stats.calibration import logit, platt, sigmoid
from asc_kedro.stats.cases import Cases
from asc_kedro.stats.intervals import Estimate, class_mean
from asc_kedro.stats.loss import balancing_weights, slide_losses
from asc_kedro.stats.outcomes import Outcomes
from asc_kedro.stats.regression import Likelihood, logistic
from asc_kedro.tasks.task import Checks, Metric, Target, Task, named_columns

if TYPE_CHECKING:
    from torch import Tensor

PENALTY = 1.5
"""For each standardised feature."""
LOGIT_SLOPE = 4
"""Near a half, a probability's logit changes so many times as fast as it does."""
METRICS = {
    "auc": Metric("AUC", "How often a positive case outscores a negative one. 0.5 is chance."),
    "sensitivity": Metric(
        "sensitivity", "The share of cases labelled “{positive}” that are called so."
    ),
    "specificity": Metric(
        "specificity", "The share of cases labelled “{negative}” that are called so."
    ),
    "ppv": Metric(
        "PPV", "The share of “{positive}” calls that are right, at this cohort's prevalence."
    ),
    "npv": Metric(
        "NPV", "The share of “{negative}” calls that are right, at this cohort's prevalence."
    ),
    "accuracy": Metric("accuracy", "The share of all calls that are right."),
    "balanced_accuracy": Metric(
        "balanced accuracy",
        "The accuracy if all classes were equally common. {even:.2f} is chance.",
    ),
    "f1": Metric("F1"),
    "auprc": Metric(
        "AUPRC", "The area under the precision-recall curve. {prevalence:.2f} is chance."
    ),
    "brier": Metric(
        "Brier score",
        "The probabilities' mean squared error. {brier:.3f} is chance, and 0 perfect.",
    ),
    "calibration_slope": Metric(
        "calibration slope",
        "1 is right. Below it probabilities are too extreme, above it too timid.",
    ),
    "calibration_intercept": Metric(
        "calibration intercept",
        "0 is right. Below it probabilities are too high, above it too low.",
    ),
}
AVERAGED = ("auc", "auprc", "f1", "brier", "calibration_slope")
"""The metrics whose mean over classes has a meaning. Intercepts, for one, would cancel."""
MEAN_METRICS = {
    key: metric._replace(name=f"mean {metric.name}") if key in AVERAGED else metric
    for key, metric in METRICS.items()
    if key in AVERAGED or key.endswith("accuracy")
}
"""Named so that a mean over classes is never taken for one class's figure."""


class Classification(Task):
    """Each output is fitted against the rest, by a cross-entropy in which both sides count alike."""

    has_classes: ClassVar[bool] = True
    reads: ClassVar[str] = "classes"
    headline: ClassVar[str] = "auc"
    side_metrics: ClassVar[tuple[str, ...]] = ("balanced_accuracy", "f1")
    site_metrics: ClassVar[tuple[str, ...]] = ("accuracy",)
    metrics: ClassVar[dict[str, Metric]] = MEAN_METRICS
    linear_model: ClassVar[str] = "ridge regression"
    loss_name: ClassVar[str] = "a cross-entropy with balanced classes"
    calibration_name: ClassVar[str] = "Platt scaling"

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.classes

    @property
    def question(self) -> str:
        return " or ".join(self.classes)

    def name(self, target: Target) -> str:
        return ";".join(name for name, on in zip(self.classes, target, strict=True) if on) or "none"

    def class_counts(self, targets: Sequence[Target]) -> str:
        counts = Counter(map(self.name, targets))
        return ", ".join(f"{name} ({counts[name]:,})" for name in self.classes)

    def scarcest(self, targets: Floats) -> int:
        return int(np.minimum(targets.sum(0), (1 - targets).sum(0)).min())

    def lack(self, targets: Floats, slides: str) -> str | None:
        for name, flags in zip(self.outputs, targets.reshape(-1, len(self.outputs)).T, strict=True):
            if not flags.any():
                return f"none of the {slides} is {name}"
            if flags.all():
                return f"all of the {slides} are {name}"
        return None

    def sides(self, targets: Floats) -> Floats:
        return targets

    def loss_terms(self, targets: Floats) -> Floats:
        return np.stack([targets, balancing_weights(targets)], 1)

    def gradient(self, logits: "Tensor", first: "Tensor", second: "Tensor") -> "Tensor":
        return logits.sigmoid().sub_(first).mul_(second)

    def losses(self, logits: Floats, targets: Floats) -> Floats:
        return slide_losses(logits, targets)

    def fit_linear(self, features: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """Fit a ridge regression in which both sides count alike. Its result is scaled to a logit."""
        from sklearn.linear_model import Ridge

        models = [
            Ridge(PENALTY * features.shape[1]).fit(features, LOGIT_SLOPE * (flags - 0.5), weights)
            for flags, weights in zip(targets.T, balancing_weights(targets).T, strict=True)
        ]
        weights = np.stack([model.coef_ for model in models], 1)
        return weights, np.array([model.intercept_ for model in models])

    def likelihood(self, features: Floats, targets: Floats, output: int = 0) -> Likelihood:
        return logistic(features, targets[:, output] > 0)

    def scores(self, logits: Floats) -> Floats:
        return np.asarray(sigmoid(logits).mean(1))

    def ranking(self, logits: Floats, checks: Checks) -> Estimate:
        standard = (logits - logits.mean(0)) / logits.std(0).clip(1e-6)
        outcomes = Outcomes.of_one_fold(checks.targets > 0, sigmoid(standard), standard > 0)
        outcomes = replace(outcomes, patients=checks.patients)
        return class_mean([outcomes.auc(output) for output in range(logits.shape[1])])

    def calibrate(self, logits: Floats, checks: Checks, offsets: Floats) -> tuple[Floats, Floats]:
        weights = prevalence_weights(checks)
        outputs = zip(checks.targets.T > 0, logits.T, weights.T, offsets.T, strict=True)
        slopes, intercepts = np.transpose([platt(*output) for output in outputs])
        return slopes, intercepts

    def thresholds(self, scores: Floats, checks: Checks, calibrated: bool) -> Floats:
        """Cutting a score at the prevalence that it was calibrated to weighs both errors alike."""
        return checks.prevalence if calibrated else self.even_scores

    @property
    def even_scores(self) -> Floats:
        """The scores that favour no class."""
        return self.scores(np.zeros((1, 1, len(self.outputs)))).ravel()

    def require_positive_class(self, setting: str) -> None:
        pass

    def decide(self, scores: Floats, thresholds: Floats) -> Mask:
        """Mark the outputs that are called."""
        return scores >= thresholds

    def calls(self, scores: Floats, thresholds: Floats) -> list[str]:
        flags = self.decide(scores, thresholds).astype(int).tolist()
        return [self.name(tuple(call)) for call in flags]

    def by_class(self, outputs: NDArray[Any]) -> NDArray[Any]:
        """Turn a column for each output into a column for each class."""
        return outputs

    def columns(self, scores: Floats, thresholds: Floats) -> dict[str, object]:
        return {
            "predicted": self.calls(scores, thresholds),
            **named_columns("score", self.classes, self.by_class(scores)),
            **named_columns("threshold", self.outputs, thresholds),
            "rule": self.rule,
        }

    def shown_output(self, scores: Floats, thresholds: Floats) -> int:
        return int((scores / thresholds).argmax())

    def explain(self, scores: Floats, thresholds: Floats) -> str:
        output = self.shown_output(scores, thresholds)
        return (
            f"Probability of {self.outputs[output]}: {scores[output]:.3f}, "
            f"threshold {thresholds[output]:.3f}"
        )

    def scale(self, scores: Floats, checks: Checks, calibrated: bool) -> tuple[Floats, Floats]:
        """An uncalibrated baseline lies halfway between the positive and the negative check slides."""
        log_odds, truth = logit(scores), checks.targets > 0
        midway = sigmoid((log_odds.mean(0, where=truth) + log_odds.mean(0, where=~truth)) / 2)
        return checks.prevalence if calibrated else midway, log_odds.std(0).clip(1e-6)

    def scale_columns(self, baselines: Floats, spreads: Floats) -> dict[str, object]:
        return named_columns("baseline", self.outputs, baselines) | named_columns(
            "spread", self.outputs, spreads
        )

    def facts(self, cases: Cases) -> dict[str, object]:
        prevalence = cases.targets.mean(0)
        return {
            "negative": self.classes[0],
            "positive": self.classes[-1],
            "even": self.even_scores[0],
            "prevalence": prevalence.mean(),
            "brier": (prevalence * (1 - prevalence)).mean(),
        }

    def outcomes(self, cases: Cases) -> Outcomes:
        scores = self.by_class(cases.scores)
        evidence = logit(scores) - logit(self.by_class(cases.baselines))
        return Outcomes(
            truth=self.by_class(cases.targets > 0),
            predicted=self.by_class(self.decide(cases.scores, cases.thresholds)),
            scores=scores,
            evidence=evidence,
            ranking=evidence / cases.spreads,
            **cases.numbers,
        )

    def measure(self, cases: Cases, calibration: bool = True) -> dict[str, Estimate]:
        outcomes = self.outcomes(cases)
        columns = map(self.classes.index, self.outputs)
        return self.summary(outcomes, [outcomes.measure(c, calibration) for c in columns])

    @abstractmethod
    def summary(
        self, outcomes: Outcomes, by_output: list[dict[str, Estimate]]
    ) -> dict[str, Estimate]:
        """Sum up the task, given each output's metrics."""

    def misses(self, scores: Floats, targets: Floats, thresholds: Floats) -> Floats:
        is_right = (self.decide(scores, thresholds) == targets).all(1)
        return np.asarray(np.abs(scores - targets).max(1) - is_right)


def prevalence_weights(checks: Checks) -> Floats:
    """Weigh check slides, by output, so that patients count alike and give the fold's prevalence.

    One held-out site may have quite another prevalence than the cohort.
    """
    truth, wanted = checks.targets > 0, checks.prevalence
    found = np.average(truth, 0, checks.weights)
    return np.asarray(
        checks.weights[:, None] * np.where(truth, wanted / found, (1 - wanted) / (1 - found))
    )


def mean_metrics(by_output: list[dict[str, Estimate]]) -> dict[str, Estimate]:
    return {
        name: class_mean([metrics[name] for metrics in by_output])
        for name in AVERAGED
        if name in by_output[0]
    }


def mean_recall(by_output: list[dict[str, Estimate]], *recalls: str) -> Estimate:
    return class_mean([metrics[name] for metrics in by_output for name in recalls], disjoint=True)
