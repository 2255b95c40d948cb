"""Reading the slide table, and reporting all of its problems at once."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asc_kedro.cohort.clinical import join_clinical
from asc_kedro.cohort.columns import (
    SLIDE_ROLES,
    Layout,
    columns_of_classes,
    columns_present,
    expected_headers,
    find_columns,
)
from asc_kedro.cohort.conflicts import conflicts
from asc_kedro.cohort.covariate_columns import find_covariates, read_covariates
from asc_kedro.cohort.covariates import Coding
from asc_kedro.cohort.feature_columns import feature_files, unused_features
from asc_kedro.cohort.files import FileIndex, beside
from asc_kedro.cohort.labels import marks
from asc_kedro.cohort.patients import (
    Patients,
    across_sites,
    can_name_patients,
    fill_down,
    find_patients,
)
from asc_kedro.cohort.records import Cohort, Row, Split, Target, Task
from asc_kedro.cohort.settings import NO_COLUMN, CohortSettings
from asc_kedro.cohort.sheet import Column, Sheet, read_sheet
from asc_kedro.cohort.sources import slide_id_of, source_of
from asc_kedro.cohort.targets import TIMES, read_targets, target_problems, task_class, time_columns
from asc_kedro.cohort.words import SPLITS, given, spellings, tally, word_key
from asc_kedro.runtime.errors import UserError, listing

Cells = dict[int, dict[str, str]]
"""Each row's cells, by their documented column names."""


def read_table(
    table: Path,
    settings: CohortSettings,
    task: Task | None = None,
    codings: Sequence[Coding] = (),
    labelling: bool = False,
) -> Cohort:
    """Given the `task` of a fitted model, labels are optional, and its covariates' `codings` name their columns.

    While `labelling`, there may be no label or one class, so a target only marks a labelled slide.
    """
    sheet = read_sheet(table, expected_headers(settings.columns), settings.sheet)
    problems = [
        f"row {number} has more cells than the header. Is a separator inside a cell?"
        for number, row in sheet.rows.items()
        if any(row[len(sheet.header) :])
    ]
    sheet, contradictions = _with_clinical(table, _without_total(sheet), settings)
    settings = _for_sheet(sheet, settings, task)
    kind, is_study = task_class(sheet, settings, task), not (task or labelling)
    names = settings.covariates if is_study else [coding.name for coding in codings]
    layout = _layout(table, sheet, settings, kind, names, labelled=is_study)
    problems += [problem for index in layout.used for problem in contradictions.get(index, [])]
    suspicious = labelling or bool(layout.labels)
    patients = _patients(sheet, layout, settings, problems, suspicious)
    sheet = _continued(sheet, layout, patients)
    task, targets = (
        marks([sheet.column(place) for place in layout.labels.values()])
        if labelling
        else read_targets(sheet, layout, settings, kind, task, problems)
    )
    covariates = read_covariates(sheet, layout.covariates, codings, problems)
    cells = _cells(sheet, layout)
    sites, folds = _words(cells, "site"), _words(cells, "fold")
    grouping = across_sites(patients.names, sites, settings.patients_by_site, problems)
    index = FileIndex(settings.folder or table.parent)
    rows = []
    for number, row in cells.items():
        found: list[str] = []
        source = source_of(row, table, index, found)
        rows.append(
            Row(
                number=number,
                source=source,
                feature_files=feature_files(sheet, layout.features, number, table, found),
                patient=grouping[number] or source.slide_id,
                patient_id=patients.names[number] or None,
                target=targets.get(number),
                split=_split(row, sheet, layout, found),
                fold=folds[number] or None,
                site=sites[number] or None,
                annotation=beside(table, row["annotation"]) if row.get("annotation") else None,
                covariates=covariates.rows.get(number, {}),
            )
        )
        problems += [f"row {number}: {problem}" for problem in found]
    _refuse(table, (problems or target_problems(task, rows, is_study)) + conflicts(rows))
    return Cohort(
        name=table.name + (f", sheet {sheet.title}" if sheet.title else ""),
        task=task,
        rows={row.slide_id: row for row in rows},
        patients_known=any(patients.names.values()),
        columns=settings.columns,
        headers=_headers(sheet, layout, patients, task),
        covariates=tuple(layout.covariates),
        notes=(
            *sheet.notes,
            *unused_features(sheet, layout.used),
            *(() if labelling else _missing_notes(sheet, layout, task, targets)),
            *covariates.notes,
            *patients.notes,
        ),
    )


def _without_total(sheet: Sheet) -> Sheet:
    """Drop a last row of nothing but numbers and the word total."""
    last = max(sheet.rows, default=0)
    words = [word_key(cell) for cell in sheet.rows.get(last, ()) if any(map(str.isalpha, cell))]
    if [word.rstrip("s:") for word in words] != ["total"]:
        return sheet
    rows = {number: row for number, row in sheet.rows.items() if number != last}
    return replace(sheet, rows=rows, notes=(*sheet.notes, f"Row {last} is a total, not a slide."))


def _with_clinical(
    table: Path, sheet: Sheet, settings: CohortSettings
) -> tuple[Sheet, dict[int, list[str]]]:
    """Join the clinical table, if there is one. Until then, any named column may be absent."""
    if not settings.clinical:
        return sheet, {}
    layout, problems = find_columns(sheet, settings.columns, []), list[str]()
    patients = _patients(
        sheet, layout, _naming_patients(sheet, settings), problems, suspicious=False
    )
    _refuse(table, problems)
    return join_clinical(sheet, patients, settings.clinical, settings, layout.columns.get("site"))


def _for_sheet(sheet: Sheet, settings: CohortSettings, task: Task | None) -> CohortSettings:
    """Drop the column names that are the study's or the clinical table's, and not this sheet's."""
    if task:
        columns = columns_present(sheet, settings.columns, task)
        # The study's word on which values are events was about the column that it named.
        events = settings.events if columns.event == settings.columns.event else ()
        settings = settings.model_copy(update={"columns": columns, "events": events})
    return _naming_patients(sheet, settings) if task or settings.clinical else settings


def _naming_patients(sheet: Sheet, settings: CohortSettings) -> CohortSettings:
    if can_name_patients(sheet, settings.columns.patient):
        return settings
    columns = settings.columns.model_copy(update={"patient": None})
    return settings.model_copy(update={"columns": columns})


def _layout(
    table: Path,
    sheet: Sheet,
    settings: CohortSettings,
    kind: type[Task],
    covariates: Sequence[str],
    labelled: bool,
) -> Layout:
    problems: list[str] = []
    columns = settings.columns
    if kind.reads == "times":
        columns = columns.model_copy(
            update={"label": time_columns(sheet, settings, labelled, problems)}
        )
    layout = find_columns(sheet, columns, problems)
    labels = list(layout.labels.values())
    layout = replace(
        layout, covariates=find_covariates(sheet, covariates, labels, not labelled, problems)
    )
    among = f"among: {sheet.names}"
    if (
        labelled
        and kind.reads != "times"
        and not labels
        and settings.columns.label in (None, NO_COLUMN)
    ):
        problems.append(
            f"there is no label column. Name it with cohort.columns.label, {among}. Labels in a "
            "table of patients need cohort.clinical, and survival needs cohort.columns.time and .event"
        )
    if layout.columns.keys().isdisjoint(SLIDE_ROLES):
        problems.append(
            f"no slide_id or path column. Name one with cohort.columns.slide_id or "
            f"cohort.columns.path, {among}"
        )
    if not sheet.rows:
        problems.append("there is no row below the header")
    if settings.folder and not settings.folder.is_dir():
        problems.append(f"cohort.folder, {settings.folder}, is not a folder")
    _refuse(table, problems)
    return layout


def _patients(
    sheet: Sheet, layout: Layout, settings: CohortSettings, problems: list[str], suspicious: bool
) -> Patients:
    slides = {number: slide_id_of(row) for number, row in _cells(sheet, layout).items()}
    return find_patients(sheet, layout, slides, settings, problems, suspicious=suspicious)


def _continued(sheet: Sheet, layout: Layout, patients: Patients) -> Sheet:
    """Where a patient is typed once, so may be the patient's label, site, split and fold."""
    if not patients.continued:
        return sheet
    shared = [layout.columns[role] for role in ("site", "split", "fold") if role in layout.columns]
    rows = {number: list(row) for number, row in sheet.rows.items()}
    notes = sheet.notes
    for index in [*layout.labels.values(), *layout.covariates.values(), *shared]:
        if not any(rows[number][index] for number in patients.continued):
            for number, cell in fill_down(sheet.column(index), patients.continued).items():
                rows[number][index] = cell
            notes += (
                f"{sheet.header[index]} is typed once a patient, and holds for all their slides.",
            )
    return replace(sheet, rows=rows, notes=notes)


def _cells(sheet: Sheet, layout: Layout) -> Cells:
    """`NA` can be a slide's id or its folder, but nothing else."""
    return {
        number: {
            role: row[index] if role in ("slide_id", "path") else given(row[index])
            for role, index in layout.columns.items()
        }
        for number, row in sheet.rows.items()
    }


def _words(cells: Cells, role: str) -> Column:
    """Spell each of a column's values in one way."""
    written = {number: row.get(role, "") for number, row in cells.items()}
    commonest = spellings(written.values())
    return {number: cell and commonest[word_key(cell)] for number, cell in written.items()}


def _split(row: dict[str, str], sheet: Sheet, layout: Layout, problems: list[str]) -> Split | None:
    cell = row.get("split", "")
    if cell and word_key(cell) not in SPLITS:
        problems.append(
            f"{sheet.header[layout.columns['split']]} is '{cell}', but a split must be train, val or "
            f"test (cohort.columns.split={NO_COLUMN} ignores the column)"
        )
    return SPLITS.get(word_key(cell))


def _headers(sheet: Sheet, layout: Layout, patients: Patients, task: Task) -> dict[str, str]:
    headers = {role: sheet.header[index] for role, index in layout.columns.items()}
    names = [sheet.header[index] for index in layout.labels.values()]
    labels = (
        dict(zip(TIMES, names, strict=False))
        if task.reads == "times"
        else {"label": " and ".join(names)}
    )
    features = " and ".join(sheet.header[index] for index in layout.features.values())
    others = {**labels, "features": features, "patient": patients.header}
    return headers | {role: header for role, header in others.items() if header}


def _missing_notes(
    sheet: Sheet, layout: Layout, task: Task, targets: dict[int, Target]
) -> list[str]:
    notes = []
    if not layout.labels:
        example = next(iter(columns_of_classes(sheet, task)), "NAME")
        names = "time=NAME and .event=NAME," if task.reads == "times" else f"label={example}"
        notes.append(
            "No column was read as labels, so the scores are not validated. To have them "
            f"validated, set cohort.columns.{names} or predict.clinical."
        )
    elif unlabelled := [row for number, row in sheet.rows.items() if number not in targets]:
        cells = tally(
            min((row[i] for i in layout.labels.values()), key=given) for row in unlabelled
        )
        notes.append(f"{len(unlabelled):,} slides have no label ({cells}), and are only scored.")
    if task.reads != "times" and layout.labels and all(map(sheet.find, TIMES)):
        notes.append(
            "The columns time and event are not used. For survival, set cohort.task=survival."
        )
    sites = sheet.column(layout.columns["site"]).values() if "site" in layout.columns else ()
    if unplaced := [cell for cell in sites if not given(cell)]:
        notes.append(f"{len(unplaced):,} slides name no site ({tally(unplaced)}).")
    return notes


def _refuse(table: Path, problems: list[str]) -> None:
    if problems:
        raise UserError(f"{table} cannot be used:\n{listing(list(dict.fromkeys(problems)))}")
