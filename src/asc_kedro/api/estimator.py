"""What the scikit-learn estimators share: their parameters, fitting, scoring and saving."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from asc_kedro.api.bags import FLOATS, array_bags, as_numpy, is_table
from asc_kedro.bags.arrays import ArrayBag
from asc_kedro.cohort.folds import plan_folds
from asc_kedro.cohort.records import Cohort, Fold, Row
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.targets import target_problems
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.mil.settings import MilSettings
from asc_kedro.model.in_memory import fit_model
from asc_kedro.model.prediction import UNPLACED
from asc_kedro.model.settings import FinalSettings
from asc_kedro.report.publish import check_output, publish_into
from asc_kedro.runtime.arrays import Floats
from asc_kedro.runtime.errors import UserError, listing
from asc_kedro.runtime.progress import silence
from asc_kedro.runtime.runner import Runtime
from asc_kedro.slides.records import Source
from asc_kedro.tasks import Target, Task


class SlideEstimator(BaseEstimator, ABC):
    """A study's final model, fitted on a list of bags, each of shape (tiles, width).

    `mil`, `inc` and `final` hold a study's parameters of those names, such as
    `mil={"others": ["abmil", MyNet]}`. `random_state` decides how slides are split for calibration.
    """

    def __init__(
        self,
        *,
        mil: dict[str, Any] | None = None,
        inc: dict[str, Any] | None = None,
        final: dict[str, Any] | None = None,
        device: str = "auto",
        random_state: int = 0,
        verbose: bool = False,
    ) -> None:
        self.mil, self.inc, self.final = mil, inc, final
        self.device, self.random_state, self.verbose = device, random_state, verbose

    def fit(self, X: Any, y: Any, groups: Any = None, coords: Any = None) -> Self:
        """`groups` names each slide's patient, and `coords` gives each bag's positions, (tiles, 2)."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        bags = self._bags(X, coords, reset=True)
        task, targets = self._task(as_numpy(y))
        groups = as_numpy(groups)
        check_consistent_length(bags, targets, groups)
        mil, inc = MilSettings(**self.mil or {}), IncSettings(**self.inc or {})
        with self._working():
            fold, final = self._fold(task, targets, groups), FinalSettings(**self.final or {})
            final.check_names([*mil.names, *inc.names])
            by_slide = dict(zip(fold.train, bags, strict=True))
            device = Runtime.model_validate({"device": self.device}).hardware
            self.model_ = fit_model(fold, by_slide, mil, inc, final, device)
        return self

    def tile_logits(self, bag: Any, coords: Any = None) -> Floats:
        """Give one bag's heatmap: the final model's logit for each tile, (tiles, outputs)."""
        check_is_fitted(self)
        (checked,) = self._bags([bag], None if coords is None else [coords], reset=False)
        return self.model_.blend(self.model_.ensemble(checked.tiles, checked.corners).tiles)

    def save(self, folder: str | Path) -> None:
        """Write a model's folder, which `predict` and the prediction pipeline read."""
        check_is_fitted(self)
        files = self.model_.files()
        check_output(Path(folder), list(files))
        publish_into(files, Path(folder))

    @abstractmethod
    def _task(self, y: Any) -> tuple[Task, Sequence[Target]]:
        """Check `y`, and give the task and each slide's target."""

    def _scores(self, X: Any, coords: Any) -> Floats:
        check_is_fitted(self)
        bags = self._bags(X, coords, reset=False)
        unplaced = sum(bag.corners is None for bag in bags)
        if unplaced and any(part.context for part in self.model_.ensemble.parts):
            warnings.warn(f"{unplaced} slides were {UNPLACED}.", stacklevel=3)
        with self._working():
            return self.model_.scores(bags)

    def _columns(self, X: Any, coords: Any, *names: str) -> Floats:
        """Give these columns of a prediction's table: (slides, names)."""
        scores = self._scores(X, coords)
        columns = self.model_.task.columns(scores, np.array(self.model_.thresholds))
        return np.array([columns[name] for name in names]).T

    def _bags(self, X: Any, coords: Any, reset: bool) -> list[ArrayBag]:
        X = list(map(as_numpy, X)) if isinstance(X, list | tuple) else as_numpy(X)
        if not is_table(X):
            bags = array_bags(list(X), coords)
            validate_data(self, bags[0].tiles[:1], reset=reset)
        elif reset or self._fitted_on_vectors:
            bags = array_bags(list(validate_data(self, X, dtype=FLOATS, reset=reset)[:, None]))
        else:
            raise ValueError("X must be a list of bags. To score a single bag, give [bag].")
        if reset:
            self._fitted_on_vectors: bool = all(len(bag.tiles) == 1 for bag in bags)
        return bags

    def _fold(self, task: Task, targets: Sequence[Target], groups: Any) -> Fold:
        names = [f"{number:09}" for number in range(len(targets))]
        if groups is not None:
            refuse_gaps(groups, "groups")
        patients = names if groups is None else list(map(str, np.asarray(groups)))
        rows = {
            name: Row(
                number=int(name),
                source=Source(slide_id=name),
                patient=patient,
                target=target,
                split="train",
            )
            for name, patient, target in zip(names, patients, targets, strict=True)
        }
        if problems := target_problems(task, list(rows.values()), is_study=True):
            raise UserError(f"y cannot be used:\n{listing(problems)}")
        cohort = Cohort(name="y", task=task, rows=rows)
        return plan_folds(cohort, CohortSettings(seed=self.random_state)).shipped

    @contextmanager
    def _working(self) -> Iterator[None]:
        """Report bad input as scikit-learn's users expect it."""
        try:
            with silence(not self.verbose):
                yield
        except UserError as error:
            raise ValueError(str(error)) from None


def refuse_gaps(values: Any, name: str) -> None:
    """Name the first slide whose value is None, NaN or pandas's NA."""
    if len(gaps := np.argwhere(pd.isna(np.asarray(values, object)))):
        raise ValueError(f"{name} is missing (None or NaN) for slide {gaps[0, 0]}.")
