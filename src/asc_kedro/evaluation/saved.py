"""A study's test scores with all that measuring them needs, so that other studies can be paired with it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from asc_kedro.cohort.records import Row
from asc_kedro.evaluation.scored import Scored
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.files import Files
from asc_kedro.runtime.records import Record
from asc_kedro.slides.records import Source
from asc_kedro.tasks import Target, Task

TEST_SCORES = "test_scores.json"
ARRAYS = ("scores", "thresholds", "baselines", "spreads")


class SavedFit(Record):
    method: str
    seed: int
    scores: list[list[float]]
    thresholds: list[float]
    baselines: list[float]
    spreads: list[float]


class SavedFold(Record):
    repeat: int
    slides: list[tuple[str, str, Target | None]]
    """Each test slide's id, patient and target."""
    trained_on: list[str]
    fits: list[SavedFit]


class SavedScores(Record):
    task: Task
    patients_known: bool
    folds: dict[str, SavedFold]

    @classmethod
    def of(cls, results: Sequence[Scored]) -> Self:
        """Keep those of the `reported` results that are of test slides."""
        folds: dict[str, SavedFold] = {}
        for result in (result for result in results if result.split == "test"):
            if result.fold not in folds:
                folds[result.fold] = SavedFold(
                    repeat=result.repeat,
                    slides=[(row.slide_id, row.patient, row.target) for row in result.rows],
                    trained_on=sorted(result.trained_on),
                    fits=[],
                )
            arrays = {name: getattr(result, name).tolist() for name in ARRAYS}
            folds[result.fold].fits.append(
                SavedFit(method=result.method, seed=result.seed, **arrays)
            )
        return cls(task=results[0].task, patients_known=results[0].patients_known, folds=folds)

    @classmethod
    def at(cls, folder: Path) -> Self | None:
        """Release 0.2.0 wrote no such file."""
        file = folder / TEST_SCORES
        try:
            return cls.read(file) if file.exists() else None
        except (ValueError, KeyError) as error:
            raise UserError(f"{file} is damaged. Delete it, and run its study again.") from error

    def files(self) -> Files:
        return {TEST_SCORES: self.dumps().encode()}

    def results(self, method: str) -> list[Scored]:
        results = []
        for name, fold in self.folds.items():
            rows = [
                Row(number=0, source=Source(slide_id=slide), patient=patient, target=target)
                for slide, patient, target in fold.slides
            ]
            results += [
                Scored(
                    method=method,
                    fold=name,
                    seed=fit.seed,
                    split="test",
                    rows=rows,
                    task=self.task,
                    patients_known=self.patients_known,
                    repeat=fold.repeat,
                    trained_on=frozenset(fold.trained_on),
                    **{array: np.array(getattr(fit, array)) for array in ARRAYS},
                )
                for fit in fold.fits
                if fit.method == method
            ]
        return results
