"""What the tasks share that put slides on one scale: a risk, a number or a grade."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from asc_kedro.runtime.arrays import Floats, Mask
from asc_kedro.stats.agreement import concordance
from asc_kedro.stats.cases import Cases, Rows
from asc_kedro.stats.intervals import Estimate
from asc_kedro.tasks.task import Checks, Task


class Graded(Task):
    """There is one output, and a slide's score is its logit."""

    @abstractmethod
    def order(self, targets: Floats) -> tuple[Floats, Mask]:
        """Give keys that put the slides of high score first, and say which keys are not just lower bounds."""

    @abstractmethod
    def excess(self, targets: Floats) -> Floats:
        """Say how far each target lies above what is expected of an average slide: (slides,)."""

    def sides(self, targets: Floats) -> Floats:
        return (self.excess(targets) > 0).astype(np.float32)[:, None]

    def scores(self, logits: Floats) -> Floats:
        return np.asarray(logits.mean(1, dtype=np.float64))

    def ranking(self, logits: Floats, checks: Checks) -> Estimate:
        return concordance(Rows.of(checks.patients), logits[:, 0], *self.order(checks.targets))

    def scale(self, scores: Floats, checks: Checks, calibrated: bool) -> tuple[Floats, Floats]:
        return scores.mean(0), scores.std(0).clip(1e-6)

    def scale_columns(self, baselines: Floats, spreads: Floats) -> dict[str, object]:
        return {"baseline": baselines.item(), "spread": spreads.item()}


def standard_scores(cases: Cases) -> Floats:
    """Put all folds' scores on one scale: (rows,)."""
    return np.asarray(((cases.scores - cases.baselines) / cases.spreads)[:, 0])


def quantile_bins(values: Sequence[float], count: int) -> list[int]:
    """Number each value's part of the sorted values. Equal values stay together."""
    ranks = np.sort(values).searchsorted(values)
    return list((ranks * count // max(1, len(values))).tolist())


def weighted_quantiles(values: Floats, weights: Floats, shares: Floats) -> Floats:
    """Find the values below which these shares of the weight lie."""
    order = np.argsort(values)
    middles = (weights[order].cumsum() - weights[order] / 2) / weights.sum()
    return np.asarray(np.interp(shares, middles, values[order]))
