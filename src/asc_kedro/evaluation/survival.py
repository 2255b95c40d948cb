"""What a survival study reports beside the C-index: risk groups, hazard ratios and calibration."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from asc_kedro.cohort.covariates import Coding, Covariates
from asc_kedro.evaluation.patients import patients_table
from asc_kedro.evaluation.pooling import by_method, inflation
from asc_kedro.evaluation.scored import Scored
from asc_kedro.runtime.arrays import Floats, Mask
from asc_kedro.scoring.records import FINAL, SLIDES
from asc_kedro.stats.intervals import Z
from asc_kedro.stats.regression import maximise
from asc_kedro.stats.survival import cox, kaplan_meier, log_rank
from asc_kedro.tasks.survival import GROUPS

COLUMNS = ["method", "test", "adjusted", "value", "low", "high", "p", "p_if_independent"]
HAZARD_RATIOS = ("hazard_ratio_groups", "hazard_ratio_sd")
SLIGHT_PENALTY = 1e-4
"""Keeps a coefficient finite where a group has no event."""
EVENTS_IN_A_GROUP, MOST_GROUPS = 15, 5


class Patients(NamedTuple):
    """One row a patient, with the mean of their scores."""

    times: Floats
    events: Mask
    risks: Floats
    is_high: Mask
    surviving: Floats
    covariates: list[Covariates]

    @classmethod
    def of(cls, results: Sequence[Scored]) -> "Patients":
        table = patients_table(results)
        covariates = {row.patient: row.covariates for result in results for row in result.rows}
        return cls(
            times=table["time"].to_numpy(),
            events=table["event"].to_numpy() > 0,
            risks=table["risk"].to_numpy(),
            is_high=(table["predicted"] == GROUPS[1]).to_numpy(),
            surviving=table["survival"].to_numpy(),
            covariates=[covariates[patient] for patient in table["patient"]],
        )


def survival_table(results: Sequence[Scored]) -> pd.DataFrame:
    """Give the log-rank test and the hazard ratios of `final`, and of `slides` also adjusted.

    `final` holds the covariates, so adjusting it for them would say nothing. Intervals and `p` allow
    for cross-validation, as all others do; `p_if_independent` is what other programs give.
    """
    rows, widening = [], inflation(results)
    for method, fits in by_method(results).items():
        if method not in (FINAL, SLIDES) or not (patients := Patients.of(fits)).events.any():
            continue
        statistic = log_rank(patients.times, patients.events, patients.is_high)
        p_values = chdtrc(1, [statistic / widening, statistic])
        rows.append((method, "log_rank", False, statistic, np.nan, np.nan, *p_values))
        spread = patients.risks.std(ddof=1) if len(patients.risks) > 1 else 0
        terms = 1.0 * patients.is_high, patients.risks / (spread or 1)
        rows += [
            (method, test, adjusted, *_hazard_ratio(term, patients, adjusted, widening))
            for test, term in zip(HAZARD_RATIOS, terms, strict=True)
            for adjusted in ((False, True) if method == SLIDES else (False,))
            if np.ptp(term) > 0
        ]
    return pd.DataFrame(rows, columns=COLUMNS).dropna(subset="value")


def calibration_points(patients: Patients, horizon: float) -> tuple[list[float], list[float]]:
    """Group patients by their predicted survival. Give each group's mean, and its Kaplan-Meier estimate."""
    early = (patients.events & (patients.times <= horizon)).sum()
    count = int(np.clip(early // EVENTS_IN_A_GROUP, 2, MOST_GROUPS))
    groups = [
        rows
        for rows in np.array_split(np.argsort(patients.surviving), count)
        if len(rows) and patients.times[rows].max() >= horizon
    ]
    at = np.array([horizon])
    observed = [
        kaplan_meier(patients.times[rows], patients.events[rows], at).item() for rows in groups
    ]
    return [float(patients.surviving[rows].mean()) for rows in groups], observed


def _hazard_ratio(term: Floats, patients: Patients, adjusted: bool, widening: float) -> list[float]:
    """Give the ratio, its interval and its two p-values. There is none where one group has no event."""
    names = sorted({name for values in patients.covariates for name in values}) if adjusted else []
    others = [Coding.of(name, patients.covariates)(patients.covariates) for name in names]
    features = np.column_stack([term, *others])
    likelihood = cox(features, patients.times, patients.events)
    fitted = maximise(likelihood, np.full(features.shape[1], SLIGHT_PENALTY))
    coefficient, variance = fitted.coefficients[0], np.linalg.inv(fitted.curvature)[0, 0]
    if variance > 100:
        return [np.nan] * 5
    half, statistic = Z * np.sqrt(widening * variance), coefficient**2 / variance
    return [
        *np.exp([coefficient, coefficient - half, coefficient + half]),
        *chdtrc(1, [statistic / widening, statistic]),
    ]
