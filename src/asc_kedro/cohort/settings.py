"""Which slides a study uses, and how they are split."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from asc_kedro.runtime.records import Settings
from asc_kedro.tasks import TASKS

NO_COLUMN = "none"


def _as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _known_task(name: str) -> str:
    names = ["classification", *(kind for kind, task in TASKS.items() if task.reads != "classes")]
    if name not in names:
        raise ValueError(f"{name} is not one of {', '.join(names)}")
    return name


ClassName = Annotated[str, BeforeValidator(_as_text)]
"""YAML reads an unquoted yes or no as a boolean."""


class Columns(Settings):
    """The table's own header for any column that is not named as documented, or `none` to ignore one."""

    slide_id: str | None = None
    """The header of the `slide_id` column."""
    path: str | None = None
    """The header of the `path` column."""
    features: str | None = None
    """The header of the `features` column."""
    label: str | tuple[str, ...] | None = None
    """The header of the `label` column. A list of headers makes a multi-label task."""
    time: str | None = None
    """The header of the `time` column, for survival."""
    event: str | None = None
    """The header of the `event` column, for survival."""
    patient: str | None = None
    """The header of the `patient` column. `none` says that every slide is from a different patient."""
    split: str | None = None
    """The header of the `split` column."""
    fold: str | None = None
    """The header of the `fold` column."""
    site: str | None = None
    """The header of the `site` column."""
    annotation: str | None = None
    """The header of the `annotation` column."""
    mpp: str | None = None
    """The header of the `mpp` column."""


class DemoSettings(Settings):
    """The synthetic cohort."""

    slides: int = Field(default=80, ge=20, le=10_000)
    """Two fifths train, one fifth validates, and the rest is for testing."""
    seed: int = Field(default=0, ge=0)
    """Of the painted slides."""


class CohortSettings(Settings):
    """Slides, labels and folds."""

    layout: Literal["table", "demo", "camelyon16", "camelyon16_inc", "camelyon17", "sicap_mil"] = (
        "table"
    )
    """Where slides and labels come from. Each environment sets it."""
    table: Path | None = None
    """The slide table: CSV, TSV or XLSX."""
    sheet: str | None = None
    """The slide table's sheet, in a workbook with several tables."""
    clinical: Path | None = None
    """A second table, with one row a patient, whose columns are joined to the slide table."""
    clinical_sheet: str | None = None
    """The clinical table's sheet, in a workbook with several tables."""
    folder: Path | None = None
    """Where files are found by id, for rows without a path. By default, the table's folder."""
    columns: Columns = Columns()
    task: Annotated[str, AfterValidator(_known_task)] | None = None
    """`classification`, `ordinal`, `regression` or `survival`. By default, survival for times and else classes."""
    covariates: Annotated[tuple[str, ...], BeforeValidator(_as_list)] = ()
    """Clinical columns that the model also uses, such as `[age,sex]`."""
    events: Annotated[tuple[ClassName, ...], BeforeValidator(_as_list)] = ()
    """The values of the `event` column that mean an event. Asked for where the table does not show it."""
    horizon: float | None = Field(default=None, gt=0)
    """The time at which survival is predicted, in the table's unit. By default the median time, rounded."""
    classes: tuple[ClassName, ...] = ()
    """The classes, in order. Any other label is then an error, unless it means "missing"."""
    positive: ClassName | None = None
    """The positive one of two classes. By default the usual one, such as yes beside no."""
    empty_patient: Literal["above", "unknown"] | None = None
    """What an empty patient cell means. Asked for where the table does not show it."""
    patients_by_site: bool | None = None
    """Whether each site numbers its own patients. Asked for where short ids occur at two sites."""
    same_patient_ids: bool | None = None
    """Whether patients are numbered as in the study of the model or saved encoder. Asked for if short ids match."""
    folds: Annotated[int, Field(ge=2)] | Literal["site"] = 5
    """Cross-validation folds, where the table has no split. `site` leaves one site out."""
    repeats: int = Field(default=1, ge=1)
    """How often cross-validation is repeated, each time with other folds."""
    train_slides: int | None = Field(default=None, ge=4)
    """A label budget: train on this many slides. By default, on all."""
    draws: int = Field(default=1, ge=1)
    """How often the label budget is drawn."""
    seed: int = Field(default=0, ge=0)
    """Of all splits and draws."""
    skip_failed: bool = False
    """Go on without slides that cannot be read. The report lists them."""
    gallery_folder: Path | None = None
    """For `camelyon17`: CAMELYON16's folder, from which galleries and validation slides come."""
    check_counts: bool = True
    """Refuse a public data set's folder that is not complete."""
    demo: DemoSettings = DemoSettings()


class BudgetSettings(Settings):
    """The label-budget experiment."""

    slides: tuple[Annotated[int, Field(ge=2)], ...] = (8, 16, 32, 64, 128)
    """Numbers of training slides. Those that a fold cannot supply are skipped."""
    draws: int = Field(default=5, ge=1)
    """Draws of each budget, spread over the folds."""
