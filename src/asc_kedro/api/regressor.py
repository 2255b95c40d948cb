"""The scikit-learn regressor of slides."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_array, column_or_1d

from asc_kedro.api.estimator import SlideEstimator
from asc_kedro.runtime.arrays import Floats
from asc_kedro.tasks import Regression, Target, Task


class SlideRegressor(RegressorMixin, SlideEstimator):
    """A study's final model of a number, for a list of bags, each of shape (tiles, width).

    `y` holds each slide's number. `mil` and `final` hold a study's parameters of those names.
    """

    def predict(self, X: Any, coords: Any = None) -> Floats:
        """Give each slide's value, in the unit of `y`."""
        return self._columns(X, coords, "value")[:, 0]

    def predict_interval(self, X: Any, coords: Any = None) -> Floats:
        """Give the ends, (slides, 2), of conformal intervals that hold the label 90% of the time."""
        return self._columns(X, coords, "low", "high")

    def _task(self, y: Any) -> tuple[Task, Sequence[Target]]:
        values = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        if len(values) == 1:
            raise ValueError("y has only one sample, so there is nothing to learn.")
        return Regression(), [(value,) for value in column_or_1d(values, warn=True).tolist()]
