"""Reading the slide table, and reporting all of its problems at once."""

from pathlib import Path

from asc_kedro.cohort.columns import Layout, columns_present, expected_headers, find_columns
from asc_kedro.cohort.conflicts import conflicts
from asc_kedro.cohort.files import FileIndex, beside, stem
from asc_kedro.cohort.labels import (
    Labelled,
    known_labels,
    multi_label,
    single_label,
    spellings,
    word_key,
)
from asc_kedro.cohort.records import Cohort, Row, Split, Task
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.sheet import Sheet, read_sheet
from asc_kedro.runtime.errors import UserError, listing
from asc_kedro.runtime.files import file_name
from asc_kedro.slides.formats import is_features
from asc_kedro.slides.records import Source
from asc_kedro.slides.settings import PLAUSIBLE_MPP, Mpp

SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
MISSING = ("na", "n/a", "#n/a", "nan", "none", "null", "-")
NO_PATIENTS = "The table has no patient column, so each slide counts as one patient."


def read_table(table: Path, settings: CohortSettings, task: Task | None = None) -> Cohort:
    """Given the `task` of a fitted model, labels are optional and must be its classes."""
    sheet = read_sheet(table, expected_headers(settings.columns))
    if task:
        columns = columns_present(sheet.header, settings.columns, task)
        settings = settings.model_copy(update={"columns": columns})
    problems: list[str] = []
    layout = _layout(sheet, settings, problems, labelled=not task)
    _refuse(table, problems)
    width = len(sheet.header)
    problems += [
        f"row {number} has more cells than the header. Is a separator inside a cell?"
        for number, row in sheet.rows.items()
        if any(row[width:])
    ]
    padded = {number: row + [""] * (width - len(row)) for number, row in sheet.rows.items()}
    if padded and _is_total(padded[max(padded)], layout):
        del padded[max(padded)]
    task, targets = _labels(padded, layout, settings, task, problems)
    cells = {
        number: {role: _given(role, row[index]) for role, index in layout.columns.items()}
        for number, row in padded.items()
    }
    index = FileIndex(settings.folder or table.parent)
    words = {
        role: spellings(row.get(role, "") for row in cells.values())
        for role in ("patient", "fold", "site")
    }
    rows = []
    for number, row in cells.items():
        named = {role: words[role].get(word_key(row.get(role, ""))) for role in words}
        found: list[str] = []
        source = _source(row, table, index, found)
        rows.append(
            Row(
                number=number,
                source=source,
                patient=named["patient"] or source.slide_id,
                target=targets.get(number),
                split=_split(row, found),
                fold=named["fold"],
                site=named["site"],
                annotation=beside(table, row["annotation"]) if row.get("annotation") else None,
            )
        )
        problems += [f"row {number}: {problem}" for problem in found]
    _refuse(table, problems + conflicts(rows))
    return Cohort(
        name=table.name,
        task=task,
        rows={row.slide_id: row for row in rows},
        patients_known=any(row.get("patient") for row in cells.values()),
        notes=_patient_notes(list(cells.values())),
    )


def _layout(sheet: Sheet, settings: CohortSettings, problems: list[str], labelled: bool) -> Layout:
    layout = find_columns(sheet.header, settings.columns, problems)
    if problems:
        return layout
    among = "among: " + ", ".join(name for name in sheet.header if name)
    if labelled and not layout.labels:
        problems.append(f"there is no label column. Name it with cohort.columns.label, {among}")
    if not layout.columns.keys() & {"slide_id", "path", "features"}:
        problems.append(
            f"no slide_id or path column. Name one with cohort.columns.slide_id, {among}"
        )
    if settings.folder and not settings.folder.is_dir():
        problems.append(f"cohort.folder, {settings.folder}, is not a folder")
    return layout


def _is_total(row: list[str], layout: Layout) -> bool:
    return word_key(row[0]).rstrip(":") == "total" and not any(
        row[i] for i in layout.labels.values()
    )


def _given(role: str, cell: str) -> str:
    """`NA` can be an id or a class, but no file, number or split."""
    return (
        ""
        if role in ("features", "annotation", "mpp", "split") and cell.casefold() in MISSING
        else cell
    )


def _labels(
    rows: dict[int, list[str]],
    layout: Layout,
    settings: CohortSettings,
    task: Task | None,
    problems: list[str],
) -> Labelled:
    cells = {number: [row[i] for i in layout.labels.values()] for number, row in rows.items()}
    if task:
        return task, known_labels(task, list(layout.labels), cells, problems)
    if len(layout.labels) > 1:
        return multi_label(list(layout.labels), cells, problems)
    return single_label({n: row[0] for n, row in cells.items()}, settings.positive, problems)


def _source(row: dict[str, str], table: Path, index: FileIndex, problems: list[str]) -> Source:
    paths = [beside(table, row[role]) for role in ("path", "features") if row.get(role)]
    slide_id = row.get("slide_id") or (stem(paths[0].name) if paths else "")
    if not slide_id:
        problems.append("there is neither a slide_id nor a path")
    if not row.get("path"):
        matches = [path for path in index.find(slide_id) if not (paths and is_features(path))]
        if len(matches) > 1:
            problems.append(f"{slide_id} matches both {matches[0]} and {matches[1]}. Give its path")
        paths = [*matches[:1], *paths] or [index.folder / file_name(slide_id)]
    pixels, features = (
        [path for path in paths if is_features(path) == kind] for kind in (False, True)
    )
    if len(pixels) > 1 or len(features) > 1:
        problems.append(
            "beside a features column, path must be the slide and features a .h5, .pt or .npy file"
        )
    return Source(
        slide_id=slide_id,
        path=next(iter(pixels), None),
        features=next(iter(features), None),
        mpp=_mpp(row.get("mpp", ""), problems),
    )


def _mpp(cell: str, problems: list[str]) -> Mpp | None:
    if not cell:
        return None
    try:
        value = float(word_key(cell).replace(",", "."))
    except ValueError:
        value = 0
    if PLAUSIBLE_MPP[0] <= value <= PLAUSIBLE_MPP[1]:
        return Mpp(value)
    problems.append(f"mpp is '{cell}', but must be microns per pixel, such as 0.25 or 0.5")
    return None


def _split(row: dict[str, str], problems: list[str]) -> Split | None:
    cell = row.get("split", "")
    if cell and word_key(cell) not in SPLITS:
        problems.append(f"split is '{cell}', but must be train, val or test")
    return SPLITS.get(word_key(cell))


def _patient_notes(cells: list[dict[str, str]]) -> tuple[str, ...]:
    unnamed = sum(not row.get("patient") for row in cells)
    if unnamed == len(cells):
        return (NO_PATIENTS,)
    return (f"{unnamed} slides name no patient, so each counts as one.",) if unnamed else ()


def _refuse(table: Path, problems: list[str]) -> None:
    if problems:
        raise UserError(f"{table} cannot be used:\n{listing(problems)}")
