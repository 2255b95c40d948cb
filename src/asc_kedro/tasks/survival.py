"""The time to an event, such as death, which is censored for patients who were last seen without it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from asc_kedro.runtime.arrays import Floats, Mask
from asc_kedro.stats.agreement import concordance
from asc_kedro.stats.calibration import mean_slope
from asc_kedro.stats.cases import Cases
from asc_kedro.stats.intervals import Estimate
from asc_kedro.stats.regression import Likelihood, ridge
from asc_kedro.stats.survival import (
    baseline_hazard,
    cox,
    expected_events,
    kaplan_meier,
    partial_likelihoods,
)
from asc_kedro.tasks.graded import Graded, quantile_bins, standard_scores, weighted_quantiles
from asc_kedro.tasks.task import Checks, Metric, Target

if TYPE_CHECKING:
    from torch import Tensor

GROUPS = ("low risk", "high risk")
HIGHEST_RISK = 3.0
"""Beyond it the loss goes on in a straight line, so that one slide cannot throw training off."""
PENALTY = 1.5
"""Of the Cox model, for each feature."""
USUAL_SLOPE = 0.5
"""The log hazard ratio for each standard deviation of a score, before any is seen: a C-index of 0.63."""


class Survival(Graded):
    """A target is (time, 1 for an event or 0 for censoring), and the score a log hazard ratio.

    The thresholds are the risk that parts the two groups, and the cumulative hazard until the
    `horizon` at a risk of 0.
    """

    kind: str = "survival"
    horizon: float
    """The time at which survival is predicted."""

    reads: ClassVar[str] = "times"
    headline: ClassVar[str] = "c_index"
    metrics: ClassVar[dict[str, Metric]] = {
        "c_index": Metric(
            "C-index",
            "How often the first of two cases to have the event has the higher risk. 0.5 is chance.",
        )
    }
    linear_model: ClassVar[str] = "a ridge-penalised Cox model"
    loss_name: ClassVar[str] = "Cox's negative log likelihood at the Nelson-Aalen baseline hazard"
    calibration_name: ClassVar[str] = "one Cox coefficient"

    @property
    def outputs(self) -> tuple[str, ...]:
        return ("risk",)

    @property
    def question(self) -> str:
        return "survival"

    @property
    def rule(self) -> str:
        return "high risk if the risk reaches its threshold"

    def name(self, target: Target) -> str:
        return f"{self.group(target)} at {target[0]:.10g}"

    def group(self, target: Target) -> str:
        return "event" if target[1] else "censored"

    def describe(self, targets: Sequence[Target]) -> str:
        times, events = self.order(np.array(targets))
        return (
            f"Survival: event ({events.sum():,}), censored ({(~events).sum():,}); times from "
            f"{times.min():g} to {times.max():g}; the horizon is {self.horizon:g}"
        )

    def strata(self, targets: Sequence[Target]) -> list[Target]:
        thirds = quantile_bins([time for time, _ in targets], 3)
        return [(event, third) for (_, event), third in zip(targets, thirds, strict=True)]

    def scarcest(self, targets: Floats) -> int:
        return int(targets[:, 1].sum())

    def lack(self, targets: Floats, slides: str) -> str | None:
        if not len(targets) or not self.scarcest(targets):
            return f"none of the {slides} has an event"
        return (
            None
            if self.excess(targets).any()
            else f"no event of the {slides} precedes another time"
        )

    def order(self, targets: Floats) -> tuple[Floats, Mask]:
        return targets[:, 0].astype(np.float64), targets[:, 1] > 0

    def excess(self, targets: Floats) -> Floats:
        """Give the martingale residuals."""
        return np.asarray(targets[:, 1] - expected_events(*self.order(targets))).round(12)

    def loss_terms(self, targets: Floats) -> Floats:
        """With the baseline hazard H held fixed, Cox's likelihood is a sum over slides.

        A slide's loss is then H(time) exp(risk) - event * risk, so it needs no batch of others.
        """
        times, events = self.order(targets)
        terms = np.stack([events, expected_events(times, events)], 1) / (2 * events.mean())
        return np.asarray(terms[:, :, None])

    def gradient(self, logits: "Tensor", first: "Tensor", second: "Tensor") -> "Tensor":
        return logits.clamp(max=HIGHEST_RISK).exp_().mul_(second).sub_(first)

    def losses(self, logits: Floats, targets: Floats) -> Floats:
        events, expected = self.loss_terms(targets).swapaxes(0, 1)[:, :, None, None]
        hazards = np.exp(logits.clip(max=HIGHEST_RISK)) * (1 + (logits - HIGHEST_RISK).clip(0))
        return np.asarray((expected * hazards - events * logits).mean((2, 3)))

    def likelihood(self, features: Floats, targets: Floats, output: int = 0) -> Likelihood:
        return cox(features, *self.order(targets))

    def fit_linear(self, features: Floats, targets: Floats) -> tuple[Floats, Floats]:
        penalty = PENALTY * features.shape[1]
        weights = ridge(features, lambda rows: self.likelihood(rows, targets), penalty)
        return weights[:, None], np.zeros(1)

    def calibrate(self, logits: Floats, checks: Checks, offsets: Floats) -> tuple[Floats, Floats]:
        """A risk of 0 is that of the average check slide."""

        def likelihoods(candidates: Floats) -> Floats:
            risks = candidates.T + offsets
            return partial_likelihoods(risks, *self.order(checks.targets), checks.weights)

        slopes = np.array([mean_slope(logits[:, 0], likelihoods, USUAL_SLOPE)])
        return slopes, -np.average(slopes * logits + offsets, 0, checks.weights)

    def thresholds(self, scores: Floats, checks: Checks, calibrated: bool) -> Floats:
        risks, horizon = scores[:, 0], np.array([self.horizon])
        (median,) = weighted_quantiles(risks, checks.weights, np.array([0.5]))
        (share,) = kaplan_meier(
            *self.order(checks.typical_targets), horizon, checks.typical_weights
        )
        return np.array([median, baseline_hazard(risks, checks.weights, share)])

    def is_high(self, scores: Floats, thresholds: Floats) -> Mask:
        return np.asarray(scores[..., 0] >= thresholds[..., 0])

    def surviving(self, scores: Floats, thresholds: Floats) -> Floats:
        """Give each slide's probability of no event until the horizon."""
        return np.asarray(np.exp(-thresholds[..., 1] * np.exp(scores[..., 0].clip(max=100))))

    def calls(self, scores: Floats, thresholds: Floats) -> list[str]:
        return [GROUPS[is_high] for is_high in self.is_high(scores, thresholds).tolist()]

    def columns(self, scores: Floats, thresholds: Floats) -> dict[str, object]:
        return {
            "predicted": self.calls(scores, thresholds),
            "risk": scores[:, 0].tolist(),
            "threshold": thresholds[..., 0].tolist(),
            "rule": self.rule,
            "survival": self.surviving(scores, thresholds).tolist(),
            "horizon": self.horizon,
        }

    def target_columns(self, targets: Sequence[Target | None]) -> dict[str, object]:
        known = np.array([target or (np.nan, np.nan) for target in targets], float).reshape(-1, 2)
        times, events = known.T.tolist()
        return super().target_columns(targets) | {"time": times, "event": events}

    def explain(self, scores: Floats, thresholds: Floats) -> str:
        return (
            f"Risk {scores[0]:z.2f}, threshold {thresholds[0]:z.2f}; "
            f"survival at time {self.horizon:g}: {self.surviving(scores, thresholds):.0%}"
        )

    def measure(self, cases: Cases, calibration: bool = True) -> dict[str, Estimate]:
        return {"c_index": concordance(cases, standard_scores(cases), *self.order(cases.targets))}

    def misses(self, scores: Floats, targets: Floats, thresholds: Floats) -> Floats:
        """A high risk is right for an event within the horizon, and a low one for a patient who outlives it."""
        times, events = self.order(targets)
        outcome = np.where(times > self.horizon, -1, np.where(events, 1, np.nan))
        return np.asarray(outcome * (thresholds[0] - scores[:, 0]))
