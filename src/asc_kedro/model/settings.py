"""How the final model decides, and what a prediction is run on."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import Field

from asc_kedro.cohort.records import Task
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.records import Settings
from asc_kedro.slides.settings import PLAUSIBLE_MPP, Mpp


class FinalSettings(Settings):
    """The final model."""

    methods: tuple[str, ...] | None = Field(default=None, min_length=1)
    """The methods to blend, such as `[mean_pool,abmil]`. By default, all but baselines and clearly worse ones."""
    sensitivity: float | None = Field(default=None, gt=0, le=1)
    """The share of positive check slides that the threshold must catch. By default it balances both errors."""

    def shares(self, usual: Mapping[str, float]) -> dict[str, float]:
        """Give the blended methods' shares, given those that the fitted methods have by default."""
        if not self.methods:
            return {name: share for name, share in usual.items() if share}
        if missing := [name for name in self.methods if name not in usual]:
            raise UserError(
                f"final.methods names {', '.join(missing)}, which this cohort does not allow. "
                f"Choose among {', '.join(usual)}."
            )
        return {name: usual[name] or 1 for name in self.methods}

    def check_names(self, known: Sequence[str]) -> None:
        if unknown := [name for name in self.methods or () if name not in known]:
            raise UserError(
                f"final.methods names {', '.join(unknown)}, but the methods are {', '.join(known)}. "
                "To add a network, list it under mil.others."
            )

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
    trust_code: bool = False
    """Let a model import the class of a user's own network, which runs that module's code."""
    mpp: Mpp | None = Field(default=None, ge=PLAUSIBLE_MPP[0], le=PLAUSIBLE_MPP[1])
    """Microns per pixel, overriding the files'. A table's `mpp` column comes first."""
