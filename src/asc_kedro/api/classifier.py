"""The scikit-learn classifier of slides."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, type_of_target

from asc_kedro.api.estimator import SlideEstimator, refuse_gaps
from asc_kedro.runtime.arrays import Floats
from asc_kedro.tasks import Binary, Multiclass, Multilabel, Target, Task
from asc_kedro.tasks.classes import Classification


class SlideClassifier(ClassifierMixin, SlideEstimator):
    """A study's final model, for a list of bags, each of shape (tiles, width).

    `y` holds each slide's class, or a column of 0 and 1 for each label. Of two classes, the later in
    `classes_` is the positive one. `mil`, `inc` and `final` hold a study's parameters of those names.
    """

    def predict_proba(self, X: Any, coords: Any = None) -> Floats:
        """Give calibrated probabilities, (slides, classes), in the order of `classes_`."""
        scores = self._scores(X, coords).astype(np.float64)
        return self._classification.by_class(scores)

    def predict(self, X: Any, coords: Any = None) -> NDArray[Any]:
        """Call slides as a study does, by thresholds at which a rare class is missed no more readily."""
        scores, task = self._scores(X, coords), self._classification
        called = task.by_class(task.decide(scores, np.array(self.model_.thresholds)))
        return (
            called.astype(int) if isinstance(task, Multilabel) else self.classes_[called.argmax(1)]
        )

    @property
    def _classification(self) -> Classification:
        assert isinstance(self.model_.task, Classification)
        return self.model_.task

    def _task(self, y: Any) -> tuple[Task, Sequence[Target]]:
        refuse_gaps(y, "y")
        # A column of True and False stays one of objects after its gaps are dropped.
        y = y.infer_objects() if isinstance(y, pd.Series | pd.DataFrame) else y
        assert_all_finite(np.asarray(y), input_name="y")
        check_classification_targets(y)
        if type_of_target(y) == "multilabel-indicator":
            flags = np.asarray(y, int)
            self.classes_: NDArray[Any] = np.arange(flags.shape[1])
            names = tuple(map(str, getattr(y, "columns", self.classes_)))
            return Multilabel(classes=names), list(map(tuple, flags.tolist()))
        self.classes_, numbers = np.unique(column_or_1d(y, warn=True), return_inverse=True)
        if len(names := tuple(map(str, self.classes_))) < 2:
            raise ValueError(f"y has only one class, {names[0]}. A classifier needs two or more.")
        task = (Binary if len(names) == 2 else Multiclass)(classes=names)
        flags = np.eye(len(names), dtype=int)[numbers, -len(task.outputs) :]
        return task, list(map(tuple, flags.tolist()))
