"""Blending methods into one calibrated score."""

from collections.abc import Mapping, Sequence

import numpy as np

from asc_kedro.runtime.arrays import Floats, Mask
from asc_kedro.runtime.records import Record
from asc_kedro.stats.calibration import platt
from asc_kedro.stats.intervals import Resampling
from asc_kedro.stats.metrics import macro_auc

CLEARLY, MARGIN = 0.95, 0.1
"""A part is dropped if the best beats its AUC by the margin, in this share of resamples of the check slides.

Dropping on weaker evidence costs accuracy: it mostly drops by chance.
"""


class Blend(Record):
    """The final logit is `intercept` plus each kept part's mean logit times its `weights`, by output."""

    weights: dict[str, tuple[float, ...]]
    intercept: tuple[float, ...]
    check_auc: dict[str, float]
    """Of every part, kept or dropped."""

    def __call__(self, logits: Mapping[str, Sequence[Floats]]) -> Floats:
        """Blend slides' or tiles' logits, (..., outputs), given for each part's seeds."""
        parts = [np.mean(logits[name], axis=0) * weights for name, weights in self.weights.items()]
        return np.asarray(np.sum(parts, axis=0) + self.intercept, np.float32)


def fit_blend(
    logits: Mapping[str, Sequence[Floats]], shares: Mapping[str, float], truth: Mask
) -> Blend:
    """Put each part on one scale, add them in fixed shares, and calibrate the sum.

    Nothing else is fitted: weights chosen on a few dozen slides would be mostly noise.
    Shapes: each seed's logits, and truth, (check slides, outputs).
    """
    parts = {name: np.mean(seeds, axis=0) for name, seeds in logits.items()}
    names = list(map(str, range(len(truth))))
    resamples = Resampling(names).weights(names)
    aucs = {name: macro_auc(truth, own, resamples) for name, own in parts.items()}
    best = aucs[max(aucs, key=lambda name: aucs[name][0])]
    weights = {
        name: shares[name] / own.std(0).clip(1e-6)
        for name, own in parts.items()
        if (best > aucs[name] + MARGIN)[~np.isnan(best)].mean() < CLEARLY
    }
    total = np.sum([parts[name] * weight for name, weight in weights.items()], axis=0)
    slope, intercept = np.transpose(
        [platt(*output) for output in zip(truth.T, total.T, strict=True)]
    )
    return Blend(
        weights={name: tuple((slope * weight).tolist()) for name, weight in weights.items()},
        intercept=tuple(intercept.tolist()),
        check_auc={name: float(own[0]) for name, own in aucs.items()},
    )
