"""The scikit-learn estimator of survival from slides."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_consistent_length

from asc_kedro.api.estimator import SlideEstimator
from asc_kedro.cohort.times import usual_horizon
from asc_kedro.runtime.arrays import Floats
from asc_kedro.stats.agreement import concordance
from asc_kedro.stats.cases import Rows
from asc_kedro.tasks import Survival, Target, Task


class SlideSurvival(SlideEstimator):
    """A study's final model of survival, for a list of bags, each of shape (tiles, width).

    `y` is a table with the columns `time` and `event`, an array of those two columns, or
    scikit-survival's structured array. `horizon` is the time at which survival is predicted: by
    default the median time, rounded. `mil` and `final` hold a study's parameters of those names.
    """

    def __init__(
        self,
        *,
        horizon: float | None = None,
        mil: dict[str, Any] | None = None,
        inc: dict[str, Any] | None = None,
        final: dict[str, Any] | None = None,
        device: str = "auto",
        random_state: int = 0,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            mil=mil, inc=inc, final=final, device=device, random_state=random_state, verbose=verbose
        )
        self.horizon = horizon

    def predict(self, X: Any, coords: Any = None) -> Floats:
        """Give each slide's risk: the logarithm of its hazard ratio to an average patient."""
        return self._columns(X, coords, "risk")[:, 0]

    def predict_survival(self, X: Any, coords: Any = None) -> Floats:
        """Give each slide's probability of no event until `horizon_`."""
        return self._columns(X, coords, "survival")[:, 0]

    def score(self, X: Any, y: Any, coords: Any = None) -> float:
        """Give Harrell's C-index, which is 0.5 by chance."""
        risks, (times, events) = self.predict(X, coords), _times_and_events(y).T
        check_consistent_length(risks, times)
        return concordance(Rows.of(np.arange(len(risks))), risks, times, events > 0).value

    def _task(self, y: Any) -> tuple[Task, Sequence[Target]]:
        targets = [(time, int(event)) for time, event in _times_and_events(y).tolist()]
        self.horizon_ = usual_horizon(targets) if self.horizon is None else self.horizon
        return Survival(horizon=self.horizon_), targets


def _times_and_events(y: Any) -> Floats:
    """Give `y` as (slides, 2). Another header than `event` may mean censored, so it is refused."""
    fields = list(getattr(getattr(y, "dtype", None), "names", None) or ())
    names = list(y) if isinstance(y, dict) else list(getattr(y, "columns", fields))
    if {"time", "event"} <= set(names):
        y = np.column_stack([y["time"], y["event"]])
    elif len(fields) == 2 and y.dtype[0].kind == "b":
        y = np.column_stack([y[fields[1]], y[fields[0]]])
    elif names:
        raise ValueError(f"y needs the columns time and event, but has {names}.")
    pairs = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
    if pairs.shape[1:] != (2,) or not np.isin(pairs[:, 1], (0, 1)).all():
        raise ValueError(
            "y needs two columns: the time, and then 1 for an event or 0 for censoring."
        )
    if (pairs[:, 0] < 0).any():
        raise ValueError(f"Slide {pairs[:, 0].argmin()} has a negative time.")
    return np.asarray(pairs)
