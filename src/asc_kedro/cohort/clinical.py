"""Joining a table of patients to the table of their slides."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from asc_kedro.cohort.classes import class_key
from asc_kedro.cohort.columns import SLIDE_HEADERS, SLIDE_ROLES, expected_headers
from asc_kedro.cohort.patient_ids import patient_key
from asc_kedro.cohort.patients import Patients, patient_columns
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.sheet import Sheet, header_key, read_sheet
from asc_kedro.cohort.words import given, is_missing, word_key
from asc_kedro.runtime.errors import UserError

ABOUT_SLIDES = {header_key(name) for name in (*SLIDE_ROLES, *SLIDE_HEADERS, "annotation", "mpp")}
NO_ROW = "no data"
"""The cells of a slide whose patient is not in the clinical table. It reads as missing."""


def join_clinical(
    sheet: Sheet, patients: Patients, path: Path, settings: CohortSettings, site: int | None
) -> tuple[Sheet, dict[int, list[str]]]:
    """Give each slide its patient's cells. `site` is the slide table's column of sites, if any.

    Also return each column's contradictions, which matter only if the study uses that column.
    """
    if not path.is_file():
        raise UserError(f"There is no clinical table at {path}.")
    expected = {*expected_headers(settings.columns), patients.header or "patient"}
    clinical = read_sheet(path, expected, settings.clinical_sheet, "cohort.clinical_sheet")
    if ragged := [n for n, row in clinical.rows.items() if any(row[len(clinical.header) :])]:
        raise UserError(
            f"{path}, row {ragged[0]} has more cells than the header. Is a separator inside a cell?"
        )
    key_column, matches = _matches(clinical, patients, settings.columns.patient, path)
    if settings.patients_by_site and site is not None:
        matches = _at_the_same_site(matches, sheet, site, clinical, path)
    header, width = list(sheet.header), len(sheet.header)
    rows = {number: row[:width] for number, row in sheet.rows.items()}
    conflicts = defaultdict(list)
    skipped = {key_column, *(() if patients.are_cases else patient_columns(clinical))}
    for index, name in enumerate(clinical.header):
        if not name or index in skipped or header_key(name) in ABOUT_SLIDES:
            continue
        if (place := next(iter(sheet.find(name)), len(header))) == len(header):
            header.append(name)
        for number, row in rows.items():
            row += [""] * (len(header) - len(row))
            cells = [row[place], *(clinical.rows[match][index] for match in matches[number])]
            values = {class_key(cell): cell for cell in cells if not is_missing(cell)}
            row[place] = next(
                iter(values.values()), max(cells) or ("" if matches[number] else NO_ROW)
            )
            if len(values) > 1:
                conflicts[place].append(
                    f"patient {patients.names[number]} has both {' and '.join(values.values())} as "
                    f"{name}: see row {', '.join(map(str, matches[number]))} of {path.name}"
                )
    used = {match for found in matches.values() for match in found}
    note = (
        f"{path.name} was joined by {clinical.header[key_column]}: "
        f"{sum(not found for found in matches.values()):,} slides have no row there, and "
        f"{len(clinical.rows) - len(used):,} of its rows have no slide."
    )
    notes = (*sheet.notes, *clinical.notes, note)
    return replace(sheet, header=header, rows=rows, notes=notes), conflicts


def _matches(
    clinical: Sheet, patients: Patients, named: str | None, path: Path
) -> tuple[int, dict[int, list[int]]]:
    """Find the clinical column that names most of the patients, and each slide's rows there."""
    if not patients.header:
        raise UserError(
            f"{path} is joined by patient, but the slide table names no patients. Name their "
            "column with cohort.columns.patient."
        )
    keys = {number: patient_key(name) for number, name in patients.names.items()}
    options = {}
    for index in (
        clinical.find(patients.header)
        or clinical.find(named or "patient")
        or patient_columns(clinical)
    ):
        rows = defaultdict(list)
        for number, cell in clinical.column(index).items():
            rows[patient_key(given(cell))].append(number)
        options[index] = {number: rows[key] if key else [] for number, key in keys.items()}
    if not options:
        raise UserError(
            f"{path} has no column of patients, among: {clinical.names}. Name it with cohort.columns.patient."
        )
    best = max(options, key=lambda index: sum(map(bool, options[index].values())))
    if not any(options[best].values()):
        raise UserError(
            f"{path} has none of the slide table's patients, such as {max(patients.names.values())}, "
            f"in its column {clinical.header[best]}. Write the ids alike in both tables."
        )
    return best, options[best]


def _at_the_same_site(
    matches: dict[int, list[int]], sheet: Sheet, site: int, clinical: Sheet, path: Path
) -> dict[int, list[int]]:
    if not (found := clinical.find(sheet.header[site])):
        raise UserError(
            f"Each site numbers its own patients, so {path} needs the column {sheet.header[site]} too."
        )
    sites = {number: word_key(cell) for number, cell in clinical.column(found[0]).items()}
    return {
        number: [match for match in rows if sites[match] == word_key(sheet.rows[number][site])]
        for number, rows in matches.items()
    }
