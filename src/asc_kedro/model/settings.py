"""How the final model decides, and what a prediction is run on."""

from pathlib import Path

from pydantic import Field

from asc_kedro.cohort.records import Task
from asc_kedro.runtime.records import Settings
from asc_kedro.slides.settings import PLAUSIBLE_MPP, Mpp


class FinalSettings(Settings):
    """The final model."""

    sensitivity: float | None = Field(default=None, gt=0, le=1)
    """The share of positive check slides that the threshold must catch. By default it balances both errors."""

    def check(self, task: Task) -> None:
        if self.sensitivity:
            task.require_positive_class("final.sensitivity")


class PredictSettings(Settings):
    """Prediction."""

    model: Path | None = None
    """A study's `model` folder."""
    slides: Path | None = None
    """A slide or feature file, a folder of them, or a slide table."""
    folder: Path | None = None
    """Where the table's files are found by id. By default, the table's folder."""
    sheet: str | None = None
    """The table's sheet, in a workbook with several tables."""
    clinical: Path | None = None
    """The new slides' table of patients, as `cohort.clinical` is a study's."""
    clinical_sheet: str | None = None
    """The clinical table's sheet, in a workbook with several tables."""
    output: Path | None = None
    """Where results go. By default, the study's `prediction` folder."""
    mpp: Mpp | None = Field(default=None, ge=PLAUSIBLE_MPP[0], le=PLAUSIBLE_MPP[1])
    """Microns per pixel, overriding the files'. A table's `mpp` column comes first."""
