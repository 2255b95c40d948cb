"""How well one score agrees with times or numbers, over all folds."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from asc_kedro.runtime.arrays import Floats, Integers, Mask
from asc_kedro.stats.cases import Rows
from asc_kedro.stats.intervals import Estimate

ENOUGH_CASES = 10
PAIRS_AT_ONCE = 2**22


def concordance(rows: Rows, risks: Floats, times: Floats, events: Mask) -> Estimate:
    """Estimate Harrell's C: how often the first of two cases to have its event has the higher risk.

    Tied risks count half. An event comes before a censoring at the same time.
    """
    ends = 2 * np.unique(times, return_inverse=True)[1] + ~events
    onsets = np.where(events, ends, np.inf)
    right, weights = np.zeros((2, len(risks)))
    for judged, rivals in _comparisons(rows, lambda at: onsets[at].min() < ends[at].max()):
        pairs, agreed = np.zeros((2, len(rivals)))
        for part in np.array_split(range(len(rivals)), math.ceil(len(rivals) ** 2 / PAIRS_AT_ONCE)):
            first = onsets[rivals[part], None] < ends[rivals]
            credit = first * (1 + np.sign(risks[rivals[part], None] - risks[rivals])) / 2
            for sums, table in ((pairs, first), (agreed, credit)):
                sums[part] += table.sum(1)
                sums += table.sum(0)
        right[rivals[judged]] = (agreed / pairs.clip(1))[judged]
        weights[rivals[judged]] = pairs[judged] / pairs.mean()
    mean = rows.mean(right, weights)
    # Each pair counts for both of its rows. On noise, by Kendall's variance, an event among n cases is
    # worth 9 (n - 1) / (4 n + 10) tosses of a coin.
    count = max(2, len(np.unique(rows.patients)))
    tosses = 9 * (count - 1) / (4 * count + 10) * rows.mean(events, events).size
    return Estimate(mean.value, 2 * mean.influence, tosses)


def spearman(rows: Rows, scores: Floats, values: Floats) -> Estimate:
    """Estimate Spearman's correlation. A row pulls by its own ranks, and by moving those above it."""
    products, squares, moves = np.full((3, len(scores)), np.nan)
    for judged, rivals in _comparisons(rows, lambda at: bool(np.ptp(values[at]))):
        first, second = (_standard_ranks(side[rivals]) for side in (scores, values))
        products[rivals[judged]] = (first * second)[judged]
        squares[rivals[judged]] = ((first**2 + second**2) / 2)[judged]
        moves[rivals[judged]] = (_moves(first, second) + _moves(second, first))[judged]
    if np.isnan(products).all():
        return rows.undefined
    value = float(np.nanmean(products))
    return rows.smooth(value, np.nan_to_num(products - value * squares + moves), (-1, 1))


def r_squared(rows: Rows, guesses: Floats, values: Floats) -> Estimate:
    return _explained(rows, np.square(guesses - values), np.square(values - values.mean()))


def mean_error(rows: Rows, guesses: Floats, values: Floats) -> Estimate:
    errors = np.abs(guesses - values)
    return rows.smooth(
        float(errors.mean()), errors - errors.mean(), (0, np.inf), float(errors.mean())
    )


def quadratic_kappa(rows: Rows, calls: Floats, ranks: Floats) -> Estimate:
    """Estimate Cohen's kappa, in which a disagreement weighs by the square of its size."""
    middle = ranks.mean() - calls.mean()
    by_chance = np.square(ranks - calls.mean()) + np.square(calls - ranks.mean()) - middle**2
    return _explained(rows, np.square(calls - ranks), by_chance)


def _explained(rows: Rows, errors: Floats, by_chance: Floats) -> Estimate:
    """Estimate 1 - mean(errors) / mean(by_chance)."""
    if not (total := by_chance.mean()):
        return rows.undefined
    ratio = float(errors.mean() / total)
    return rows.smooth(1 - ratio, (ratio * by_chance - errors) / total, (-np.inf, 1))


def _comparisons(
    rows: Rows, can_rank: Callable[[Integers], bool]
) -> Iterator[tuple[Mask, Integers]]:
    """Yield rows to rank against each other, after a mask of those among them that this ranking judges.

    A fold is ranked by itself, since each has its own model. One too small for that is ranked among all.
    """
    for everyone in rows.rows_by_pass():
        left = np.ones(len(everyone), bool)
        for fold in np.unique(rows.folds[everyone]):
            inside = rows.folds[everyone] == fold
            if inside.sum() >= ENOUGH_CASES and can_rank(everyone[inside]):
                left &= ~inside
                yield inside[inside], everyone[inside]
        if left.any() and can_rank(everyone):
            yield left, everyone


def _moves(own: Floats, other: Floats) -> Floats:
    """Give how far each row moves a correlation of standard ranks, by raising the `own` ranks above it."""
    _, places, counts = np.unique(own, return_inverse=True, return_counts=True)
    residuals = np.bincount(places, other - (own * other).mean() * own)
    above = residuals.sum() - residuals.cumsum() + residuals / 2
    spread = (counts.cumsum() - counts / 2)[places].std()
    return np.asarray(above[places] / spread if spread else np.zeros(len(own)))


def _standard_ranks(values: Floats) -> Floats:
    ordered = np.sort(values)
    ranks = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
    return np.asarray((ranks - ranks.mean()) / max(ranks.std(), 1e-12))
