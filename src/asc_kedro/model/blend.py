"""Blending methods into one calibrated score."""

from collections.abc import Mapping, Sequence

import numpy as np

from asc_kedro.cohort.covariates import Covariates
from asc_kedro.cohort.records import Fold
from asc_kedro.model.clinical import Clinical, check_logits, fit_clinical
from asc_kedro.runtime.arrays import Floats
from asc_kedro.runtime.records import Record
from asc_kedro.stats.intervals import CROSS_VALIDATED, Estimate

CLEARLY, MARGIN = 1.645, 0.1
"""A part is dropped if the best beats its AUC by the margin and so many standard errors (95%).

Dropping on weaker evidence costs accuracy: it mostly drops by chance.
"""


class Blend(Record):
    """The final logit is `intercept` plus each kept part's mean logit times its `weights`, by output."""

    weights: dict[str, tuple[float, ...]]
    intercept: tuple[float, ...]
    check_auc: dict[str, float]
    """How often each part, kept or dropped, put two check slides in the right order."""
    shares: dict[str, float] = {}  # noqa: RUF012
    """Each part's, adding up to 1. One that was dropped has 0."""
    thresholds: dict[str, tuple[float, ...]] = {}  # noqa: RUF012
    """Each kept part's, for judging it alone."""
    clinical: Clinical | None = None
    """The covariates' logit is added to a slide's, but not to its tiles'."""

    def __call__(
        self, logits: Mapping[str, Sequence[Floats]], covariates: Sequence[Covariates] | None = None
    ) -> Floats:
        """Blend slides' or tiles' logits, (..., outputs), given for each part's seeds."""
        # A part without tile scores adds nothing to a heatmap.
        means = {name: np.nan_to_num(np.mean(logits[name], axis=0)) for name in self.weights}
        parts = [means[name] * weights for name, weights in self.weights.items()]
        if self.clinical and covariates is not None:
            parts.append(self.clinical(covariates))
        return np.asarray(sum(parts) + np.array(self.intercept), np.float32)


def fit_blend(
    logits: Mapping[str, Sequence[Floats]],
    shares: Mapping[str, float],
    fold: Fold,
    keep_all: bool = False,
) -> Blend:
    """Put each part on one scale, add them in fixed shares, and calibrate the sum.

    Nothing else is fitted: weights chosen on a few dozen slides would be mostly noise.
    Covariates are fitted on all training slides, and the parts' sum is calibrated to what they leave.
    Shapes: each seed's logits (the fold's check slides, outputs).
    """
    task, checks = fold.task, fold.checks()
    parts = {name: np.mean(seeds, axis=0) for name, seeds in logits.items()}
    aucs = {name: task.ranking(part, checks) for name, part in parts.items()}
    kept = list(aucs) if keep_all else _kept(aucs)
    weights = {name: shares[name] / parts[name].std(0).clip(1e-6) for name in kept}
    offsets = check_logits(fold)
    total = sum((parts[name] * weight for name, weight in weights.items()), np.zeros_like(offsets))
    slope, intercept = task.calibrate(total, checks, offsets)
    return Blend(
        weights={name: tuple((slope * weight).tolist()) for name, weight in weights.items()},
        intercept=tuple(intercept.tolist()),
        check_auc={name: auc.value for name, auc in aucs.items()},
        shares={
            name: (name in kept) * shares[name] / sum(map(shares.__getitem__, kept))
            for name in parts
        },
        thresholds={
            name: tuple(task.thresholds(task.scores(parts[name][:, None]), checks, False).tolist())
            for name in weights
        },
        clinical=fit_clinical(fold, fold.train) if fold.covariates else None,
    )


def _kept(aucs: Mapping[str, Estimate]) -> list[str]:
    """Name the parts that are not clearly worse than the best.

    The best must first beat chance. Among parts that know nothing, keeping the luckiest would make
    the calibration, on the same slides, overconfident.
    """
    best = max(aucs.values(), key=lambda auc: auc.value, default=None)
    if not best or best.interval(CROSS_VALIDATED).low <= 0.5:
        return list(aucs)
    gaps = {name: best.minus(auc) for name, auc in aucs.items()}
    return [name for name, gap in gaps.items() if gap.value - CLEARLY * gap.variance**0.5 <= MARGIN]
