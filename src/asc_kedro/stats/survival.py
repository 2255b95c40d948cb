"""Times to an event, of which some are censored. Shapes: times, events and weights (rows,)."""

import numpy as np

from asc_kedro.runtime.arrays import Floats, Mask
from asc_kedro.stats.regression import Likelihood


class RiskSets:
    """Who is still followed at each distinct time. A row that is censored at a time is at risk then."""

    def __init__(self, times: Floats, events: Mask) -> None:
        self.times, self.places = np.unique(times, return_inverse=True)
        self.events = events

    def ending(self, values: Floats | Mask) -> Floats:
        """Add up the rows' values, (rows, ...), at each time."""
        sums = np.zeros((len(self.times), *values.shape[1:]))
        np.add.at(sums, self.places, values)
        return sums

    def at_risk(self, values: Floats | Mask) -> Floats:
        """Add up the values of the rows that last until each time."""
        return np.asarray(self.ending(values)[::-1].cumsum(0)[::-1])

    def hazards(self, weights: Floats | None = None) -> Floats:
        """Give the share of those at risk who have an event at each time."""
        weights = np.ones(len(self.events)) if weights is None else weights
        return self.ending(weights * self.events) / self.at_risk(weights)


def expected_events(times: Floats, events: Mask) -> Floats:
    """Give Nelson and Aalen's cumulative hazard at each row's own time."""
    sets = RiskSets(times, events)
    return np.asarray(sets.hazards().cumsum()[sets.places])


def kaplan_meier(times: Floats, events: Mask, at: Floats, weights: Floats | None = None) -> Floats:
    """Estimate the share that is free of the event just after each time in `at`."""
    sets = RiskSets(times, events)
    curve = np.append(1, np.cumprod(1 - sets.hazards(weights)))
    return np.asarray(curve[sets.times.searchsorted(at, "right")])


def log_rank(times: Floats, events: Mask, group: Mask) -> float:
    """Give the log-rank test's chi-square, of one degree of freedom, for a group against the rest."""
    sets = RiskSets(times, events)
    everyone, ended = sets.at_risk(np.ones(len(times))), sets.ending(events)
    share = sets.at_risk(group) / everyone
    variance = (ended * share * (1 - share) * (everyone - ended) / (everyone - 1).clip(1)).sum()
    excess = (events & group).sum() - ended @ share
    return float(excess**2 / variance) if variance else float("nan")


def cox(features: Floats, times: Floats, events: Mask) -> Likelihood:
    """Give Cox's partial likelihood, with Efron's treatment of tied events."""
    sets = RiskSets(times, events)
    places = np.sort(sets.places[events])
    # Of d tied events, the k-th (from 0) is compared with a risk set that lacks k / d of each of them.
    gone = (np.arange(len(places)) - places.searchsorted(places)) / sets.ending(events)[places]

    def likelihood(coefficients: Floats) -> tuple[float, Floats, Floats]:
        logits = features @ coefficients
        logits = (logits - logits.max()).clip(-600)
        hazards = np.exp(logits)
        terms = hazards[:, None] * np.column_stack([np.ones(len(times)), features])
        tied = sets.ending(terms * events[:, None])[places]
        sums = sets.at_risk(terms)[places] - gone[:, None] * tied
        totals, means = sums[:, 0], sums[:, 1:] / sums[:, :1]
        steps, spared = (np.bincount(places, part / totals, len(sets.times)) for part in (1, gone))
        expected = hazards * (steps.cumsum()[sets.places] - events * spared[sets.places])
        value = float(logits[events].sum() - np.log(totals).sum())
        curvature = features.T * expected @ features - means.T @ means
        return value, features.T @ (events - expected), curvature

    return likelihood


def partial_likelihoods(risks: Floats, times: Floats, events: Mask, weights: Floats) -> Floats:
    """Give Breslow's log partial likelihood of each candidate's risks, (rows, candidates)."""
    sets, risks = RiskSets(times, events), risks - risks.max(0)
    totals = sets.at_risk(weights[:, None] * np.exp(risks))[sets.places]
    return np.asarray((weights * events) @ (risks - np.log(totals.clip(1e-300))))


def baseline_hazard(risks: Floats, weights: Floats, survival: float) -> float:
    """Find the cumulative hazard H at which exp(-H exp(risk)) averages `survival`."""
    low, high = -30.0, 30.0
    for _ in range(50):
        middle = (low + high) / 2
        too_high = np.average(np.exp(-np.exp(middle + risks)), weights=weights) < survival
        low, high = (low, middle) if too_high else (middle, high)
    return float(np.exp(middle))
