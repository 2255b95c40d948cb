"""A cohort with its labels, and the folds, which hold no label of a test slide."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Literal

import numpy as np

from asc_kedro.cohort.covariates import Covariates
from asc_kedro.cohort.settings import Columns
from asc_kedro.runtime.arrays import Floats
from asc_kedro.runtime.records import Record
from asc_kedro.runtime.store import Entry
from asc_kedro.slides.records import Source
from asc_kedro.tasks import Checks, Target, Task

Split = Literal["train", "val", "test"]


class Row(Record):
    """One slide of the table. `number` is its row there, as a spreadsheet counts."""

    number: int
    source: Source
    feature_files: dict[str, Path] = {}  # noqa: RUF012
    """By encoder, where the table has several columns of features. `source` has the first."""
    patient: str
    patient_id: str | None = None
    """As a table gave it. `patient` groups the slides: it may add the site, or be the slide's id."""
    target: Target | None = None
    split: Split | None = None
    fold: str | None = None
    site: str | None = None
    annotation: Path | None = None
    covariates: Covariates = {}  # noqa: RUF012

    @property
    def slide_id(self) -> str:
        return self.source.slide_id


def groups(rows: Iterable[Row], key: Callable[[Row], Hashable]) -> list[list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[key(row)].append(row)
    return list(grouped.values())


class Origin(Record):
    """Whom a slide is from, as in its `Row`."""

    patient: str
    patient_id: str | None
    site: str | None


class Sides(Record):
    train: tuple[str, ...]
    val: tuple[str, ...]
    test: tuple[str, ...]


class Protocol(Record):
    """The folds that a published protocol prescribes, and a sentence on them."""

    folds: tuple[Sides, ...]
    design: str


class Cohort(Record):
    """Every slide, test labels included. Only planning folds and evaluation may see it."""

    name: str
    task: Task
    rows: dict[str, Row]
    patients_known: bool = True
    """If not, each row's `patient` is its slide's id, and no result may claim to be by patient."""
    columns: Columns = Columns()
    """The headers that the user named."""
    headers: dict[str, str] = {}  # noqa: RUF012
    """The table's header for each documented column that was read."""
    covariates: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    synthetic: bool = False
    protocol: Protocol | None = None

    @property
    def sources(self) -> list[Source]:
        return [row.source for row in self.rows.values()]

    @property
    def feature_columns(self) -> tuple[str, ...]:
        """Name the table's encoders, if it has features of several."""
        return tuple(next(iter(self.rows.values())).feature_files)

    def with_features(self, encoder: str) -> "Cohort":
        """Give the slides this encoder's features and no others. Without its column, they have none."""
        rows = {}
        for slide, row in self.rows.items():
            source = row.source.model_copy(update={"features": row.feature_files.get(encoder)})
            rows[slide] = row.model_copy(update={"source": source, "feature_files": {}})
        return self.model_copy(update={"rows": rows})

    @property
    def origins(self) -> dict[str, Origin]:
        return {
            slide: Origin(patient=row.patient, patient_id=row.patient_id, site=row.site)
            for slide, row in self.rows.items()
        }


class Annotations(Record):
    """Each annotated slide's stored lesions, test slides included."""

    slides: dict[str, Entry] = {}  # noqa: RUF012
    notes: tuple[str, ...] = ()


class Pair(Record):
    """Slides to fit on, and slides on which to check that fit."""

    fit: tuple[str, ...]
    check: tuple[str, ...]


class Fold(Record):
    """All that fitting code may know. Targets and annotations cover no test slide."""

    name: str
    task: Task
    train: tuple[str, ...]
    pairs: tuple[Pair, ...]
    test: tuple[str, ...]
    unlabelled: tuple[str, ...] = ()
    targets: dict[str, Target]
    patients: dict[str, str] = {}  # noqa: RUF012
    """Of the slides that have targets."""
    annotations: dict[str, Entry] = {}  # noqa: RUF012
    covariates: dict[str, Covariates] = {}  # noqa: RUF012
    """Of all its slides, if the study has any. Like a bag, a test slide's are only ever scored."""
    covariate_names: tuple[str, ...] = ()

    @property
    def check(self) -> tuple[str, ...]:
        return tuple(slide for pair in self.pairs for slide in pair.check)

    @property
    def fitted(self) -> list[tuple[str, ...]]:
        """The sets of slides that a method is fitted on."""
        return list(dict.fromkeys([self.train, *(pair.fit for pair in self.pairs)]))

    @property
    def unseen(self) -> tuple[str, ...]:
        """The slides that are only ever scored."""
        return self.test + self.unlabelled

    @property
    def slides(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.train + self.check + self.unseen))

    def targets_of(self, slides: tuple[str, ...]) -> Floats:
        return np.array([self.targets[slide] for slide in slides], np.float32)

    def patients_of(self, slides: tuple[str, ...]) -> list[str]:
        return [self.patients.get(slide, slide) for slide in slides]

    def weights_of(self, slides: tuple[str, ...]) -> Floats:
        """Weigh slides so that each patient's add up to 1."""
        patients = self.patients_of(slides)
        counts = Counter(patients)
        return np.array([1 / counts[patient] for patient in patients])

    def without_covariates(self) -> "Fold":
        return self.model_copy(update={"covariates": {}, "covariate_names": ()})

    def checks(self) -> Checks:
        typical = self.train if set(self.check) <= set(self.train) else self.check
        return Checks(
            targets=self.targets_of(self.check),
            weights=self.weights_of(self.check),
            patients=np.unique(self.patients_of(self.check), return_inverse=True)[1],
            typical_targets=self.targets_of(typical),
            typical_weights=self.weights_of(typical),
            training_targets=self.targets_of(self.train),
        )


class Folds(Record):
    """A study's folds, and a sentence on how they were made."""

    folds: tuple[Fold, ...]
    design: str
    synthetic: bool = False
    origins: dict[str, Origin] = {}  # noqa: RUF012
    """By slide, so that a model or an encoder can tell these patients again."""
    same_patient_ids: bool | None = None
    """The user's word on whether a saved encoder's study numbered its patients alike."""

    @property
    def shipped(self) -> Fold:
        """The fold whose model is handed out: the one without test slides, else the first."""
        return next((fold for fold in self.folds if not fold.test), self.folds[0])

    def without_covariates(self) -> "Folds":
        return self.model_copy(update={"folds": tuple(map(Fold.without_covariates, self.folds))})
