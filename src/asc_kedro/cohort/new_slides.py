"""The slides that a model is applied to: a file, a folder or a table."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import openslide

from asc_kedro.cohort.covariates import Coding
from asc_kedro.cohort.files import dicom_series, stem, walk
from asc_kedro.cohort.records import Cohort, Row, Task, groups
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.table import read_table
from asc_kedro.runtime.errors import UserError, listing
from asc_kedro.runtime.progress import say
from asc_kedro.slides.formats import is_features
from asc_kedro.slides.records import Source
from asc_kedro.slides.settings import Mpp

TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
PLAIN_IMAGES = (".png", ".jpg", ".jpeg")


def read_new_slides(
    path: Path,
    task: Task,
    settings: CohortSettings,
    mpp: Mpp | None = None,
    codings: Sequence[Coding] = (),
) -> Cohort:
    """A table's labels are optional, and must be the task's classes."""
    if not path.exists():
        raise UserError(f"There is no slide, folder or table at {path}.")
    if codings and path.suffix.lower() not in TABLES:
        raise UserError(
            f"The model also needs {', '.join(coding.name for coding in codings)}. Give it a table of "
            f"slides with these columns, in place of {path.name}."
        )
    cohort = (
        read_table(path, settings, task, codings)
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
    slides, unread = _slides_in(path) if path.is_dir() else ([(stem(path.name), path)], [])
    rows = []
    for number, (name, file) in enumerate(slides, 1):
        role = "features" if is_features(file) else "path"
        source = Source.model_validate({"slide_id": name, role: file.absolute()})
        rows.append(Row(number=number, source=source, patient=name))
    names = listing([file.relative_to(path).as_posix() for file in unread])
    notes = (f"These files in {path} were not taken for slides:\n{names}",) if unread else ()
    if not rows:
        raise UserError(" ".join([f"{path} holds no slide and no feature file.", *notes]))
    for same in groups(rows, lambda row: row.slide_id):
        if len(same) > 1:
            raise UserError(
                f"{same[0].source.file} and {same[1].source.file} have one name. Give a table instead."
            )
    for note in notes:
        say(note)
    return Cohort(name=path.name, task=task, rows={row.slide_id: row for row in rows}, notes=notes)


def _slides_in(folder: Path) -> tuple[list[tuple[str, Path]], list[Path]]:
    """Find and name the slides at any depth, and list the files that belong to none of them.

    A subfolder of nothing but plain images is one slide. So is a file in a format that is not read,
    which will fail by name, unless it has been converted.
    """
    listings = list(walk(folder))
    series = dicom_series(listings)
    slides, unread = _named(series), []
    in_series = {file for files in series.values() for file in files}
    for parent, known, others in listings:
        images = [file for file in known if file.suffix.lower() in PLAIN_IMAGES]
        proper = sorted({*known} - {*images} - in_series)
        names = {stem(file.name) for file in proper}
        if parent != folder and images and not proper and in_series.isdisjoint(known + others):
            slides.append((parent.name, parent))
            images = []
        slides += [(stem(file.name), file) for file in proper]
        for file in images + [file for file in others if file not in in_series]:
            # An image named as a slide beside it is that slide's thumbnail.
            if stem(file.name) not in names and _is_slide(file):
                slides.append((stem(file.name), file))
            else:
                unread.append(file)
    return slides, unread


def _is_slide(file: Path) -> bool:
    return stem(file.name) != file.name or bool(openslide.OpenSlide.detect_format(file))


def _named(series: dict[str, list[Path]]) -> list[tuple[str, Path]]:
    """Name each DICOM series for its folder or its file, where no other is, or else by its UID."""
    choices = {}
    for uid, files in series.items():
        names = [
            Path(os.path.commonpath(file.parent for file in files)).absolute().name,
            stem(files[0].name),
        ]
        choices[uid] = [*(names if len(files) > 1 else names[::-1]), uid]
    uses = Counter(name for names in choices.values() for name in set(names))
    return [
        (next(name for name in names if uses[name] == 1), series[uid][0])
        for uid, names in choices.items()
    ]
