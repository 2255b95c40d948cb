"""The slides that a model is applied to: a file, a folder or a table."""

from collections.abc import Iterator
from pathlib import Path

from asc_kedro.cohort.files import stem, walk
from asc_kedro.cohort.records import Cohort, Row, Task, groups
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.table import read_table
from asc_kedro.runtime.errors import UserError
from asc_kedro.slides.formats import is_features
from asc_kedro.slides.records import Source
from asc_kedro.slides.settings import Mpp

TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
PLAIN_IMAGES = (".png", ".jpg", ".jpeg")


def read_new_slides(
    path: Path, task: Task, settings: CohortSettings, mpp: Mpp | None = None
) -> Cohort:
    """A table's labels are optional, and must be the task's classes."""
    if not path.exists():
        raise UserError(f"There is no slide, folder or table at {path}.")
    cohort = (
        read_table(path, settings, task)
        if path.suffix.lower() in TABLES
        else _from_files(path, task)
    )
    rows = {
        name: row.model_copy(
            update={"source": row.source.model_copy(update={"mpp": row.source.mpp or mpp})}
        )
        for name, row in cohort.rows.items()
    }
    return cohort.model_copy(update={"rows": rows})


def _from_files(path: Path, task: Task) -> Cohort:
    rows = []
    for number, file in enumerate(_slides_in(path) if path.is_dir() else [path], 1):
        name, role = stem(file.name), "features" if is_features(file) else "path"
        source = Source.model_validate({"slide_id": name, role: file.absolute()})
        rows.append(Row(number=number, source=source, patient=name))
    if not rows:
        raise UserError(f"{path} holds no slide and no feature file.")
    for same in groups(rows, lambda row: row.slide_id):
        if len(same) > 1:
            raise UserError(
                f"{same[0].source.file} and {same[1].source.file} have one name. Give a table instead."
            )
    return Cohort(name=path.name, task=task, rows={row.slide_id: row for row in rows})


def _slides_in(folder: Path) -> Iterator[Path]:
    """Find slides at any depth. A subfolder of nothing but plain images, or of DICOM files, is one."""
    for parent, files in walk(folder):
        proper = [file for file in files if file.suffix.lower() not in PLAIN_IMAGES]
        if parent != folder and files and not proper:
            yield parent
        elif parent != folder and proper and all(file.suffix.lower() == ".dcm" for file in proper):
            yield proper[0]
        else:
            # An image named as a slide beside it is that slide's thumbnail.
            names = {stem(file.name) for file in proper}
            yield from (file for file in files if file in proper or stem(file.name) not in names)
