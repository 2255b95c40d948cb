"""Finding each slide's patient, or asking where the table leaves that open."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from asc_kedro.cohort.columns import Layout
from asc_kedro.cohort.patient_ids import (
    CASE_HEADER,
    PERSON_HEADER,
    beats_chance,
    describes_slides,
    id_starts,
    is_serial,
    patient_key,
    patient_within,
    repeats_as_ids,
)
from asc_kedro.cohort.records import Cohort
from asc_kedro.cohort.settings import NO_COLUMN, CohortSettings
from asc_kedro.cohort.sheet import Column, Sheet, header_key
from asc_kedro.cohort.words import given, spellings, tally, word_key

YES_OR_NO = ("case", "cases", "donor", "participant")
"""Headers of ids, but also of answers: case or control."""
IN_NAME, ID_START, FOLDER = "slide_barcode", "slide_prefix", "slide_folder"
"""What `cohort.columns.patient` can name besides a column."""
NO_PATIENTS = "The table names no patients, so each slide is taken to be from a different one."


@dataclass(frozen=True)
class Patients:
    """Each row's patient, or "" where unknown, and the column that gave them."""

    names: Column
    header: str | None = None
    notes: tuple[str, ...] = ()
    continued: tuple[int, ...] = ()
    """The rows that leave the patient to the row above."""

    @property
    def are_cases(self) -> bool:
        """Whether these are only cases, of which one patient may have several."""
        barcodes = all(map(patient_within, self.names.values()))
        return _is_case(self.header or "") and not barcodes


def find_patients(
    sheet: Sheet,
    layout: Layout,
    slides: Column,
    settings: CohortSettings,
    problems: list[str],
    *,
    suspicious: bool,
) -> Patients:
    """`slides` holds the rows' ids. If `suspicious`, ask about any column that may hide patients."""
    wanted, unknown = settings.columns.patient, dict.fromkeys(sheet.rows, "")
    if wanted == NO_COLUMN:
        return Patients(unknown, notes=(NO_PATIENTS,))
    labels = {
        number: "|".join(word_key(given(row[i])) for i in layout.labels.values()).strip("|")
        for number, row in sheet.rows.items()
    }
    options = _options(sheet, layout, slides, labels)
    if wanted == ID_START and ID_START not in options:
        # Too few slides share a start to show where it ends.
        options[ID_START] = {n: re.sub(r"[\W_][^\W_]*$", "", name) for n, name in slides.items()}
    if wanted:
        header = next((name for name in options if header_key(name) == header_key(wanted)), None)
        if not header:
            problems.append(
                f"cohort.columns.patient names {wanted}, but the columns are: {sheet.names}"
            )
            return Patients(unknown)
    else:
        header = _choose(options, problems)
        certain = (header in sheet.header and _is_person(header or "")) or all(
            options[IN_NAME].values()
        )
        if suspicious and not certain:
            taken = {sheet.header[index] for index in layout.used}
            others = {name: cells for name, cells in options.items() if name not in taken}
            cases = options[header] if header else unknown
            _ask_about_repeats(others, cases, slides, labels, problems)
    if not header:
        return Patients(unknown, notes=(NO_PATIENTS,))
    if len(sheet.find(header)) > 1:
        problems.append(f"two columns are named {header}")
    cells = options[header]
    typed = header in sheet.header
    continued = _continued_rows(cells, labels, settings, problems) if typed else []
    return _named(header, fill_down(cells, continued), continued, problems)


def with_patients_in_names(cohort: Cohort) -> Cohort:
    """Give files that no table lists the patients that their names spell out, if any do."""
    names = {slide: patient_within(slide) for slide in cohort.rows}
    rows = {
        slide: row.model_copy(update={"patient": name or slide, "patient_id": name or None})
        for (slide, row), name in zip(cohort.rows.items(), names.values(), strict=True)
    }
    return cohort.model_copy(update={"rows": rows, "patients_known": any(names.values())})


def can_name_patients(sheet: Sheet, name: str | None) -> bool:
    return name in (None, NO_COLUMN, IN_NAME, ID_START, FOLDER) or bool(sheet.find(name or ""))


def patient_columns(sheet: Sheet) -> list[int]:
    """List the columns that are headed as patients or cases."""
    return [i for i, name in enumerate(sheet.header) if _is_person(name) or _is_case(name)]


def fill_down(cells: Column, rows: Iterable[int]) -> Column:
    filled, continued = dict(cells), set(rows)
    for above, number in pairwise(cells):
        if number in continued:
            filled[number] = filled[above]
    return filled


def across_sites(
    patients: Column, sites: Column, by_site: bool | None, problems: list[str]
) -> Column:
    """Keep apart the patients of hospitals that each count their own from 1."""
    places = defaultdict(set)
    for number, patient in patients.items():
        if patient and sites[number]:
            places[patient].add(sites[number])
    shared = [patient for patient in places if len(places[patient]) > 1]
    if by_site is None and (serial := [name for name in shared if is_serial(patient_key(name))]):
        problems.append(
            f"{len(serial)} patient ids occur at several sites, such as {serial[0]} at "
            f"{' and '.join(sorted(places[serial[0]]))}. If each site numbers its own patients, set "
            "cohort.patients_by_site=true; if they are the same people, set it to false"
        )
    if not by_site:
        return patients
    return {n: f"{sites[n]}/{name}" if name and sites[n] else name for n, name in patients.items()}


def _is_person(header: str) -> bool:
    return header == IN_NAME or bool(PERSON_HEADER.fullmatch(header_key(header)))


def _is_case(header: str) -> bool:
    return bool(CASE_HEADER.fullmatch(header_key(header)))


def _options(sheet: Sheet, layout: Layout, slides: Column, labels: Column) -> dict[str, Column]:
    """Gather all that could name patients: each column, and parts of the slides' ids and paths."""
    options = {name: sheet.column(index) for index, name in enumerate(sheet.header) if name}
    place = layout.columns.get("path", layout.columns.get("features"))
    paths = {
        number: ("" if place is None else row[place]).replace("\\", "/").rstrip("/").split("/")
        for number, row in sheet.rows.items()
    }
    options[IN_NAME] = {
        n: patient_within(name) or patient_within(paths[n][-1]) for n, name in slides.items()
    }
    options[FOLDER] = {n: "/".join(parts[-3:-1]) for n, parts in paths.items()}
    if starts := id_starts(slides, labels):
        options[ID_START] = starts
    return options


def _choose(options: dict[str, Column], problems: list[str]) -> str | None:
    """Take the column that is headed as patients, unless another joins slides that it parts."""
    keys = {
        name: _keys(cells) for name, cells in options.items() if _is_person(name) or _is_case(name)
    }
    counts = {name: len(set(column.values()) - {""}) for name, column in keys.items()}
    usable = [
        name
        for name, count in counts.items()
        if count > 2 or (count and header_key(name) not in YES_OR_NO)
    ]
    usable.sort(key=_preference)
    if not usable:
        return None
    # Among columns that agree, the user's own reads better than a part of the slide's name.
    chosen = usable[0]
    if chosen == IN_NAME and usable[1:] and _joined(keys[IN_NAME], keys[usable[1]]) is None:
        chosen = usable[1]
    for other in usable:
        if rows := _joined(keys[other], keys[chosen]):
            problems.append(
                f"rows {rows[0]}, {rows[1]} have one {other}, {options[other][rows[0]]}, but not one "
                f"{chosen}. Correct them, or name the patients' column with cohort.columns.patient"
            )
    return chosen


def _preference(header: str) -> tuple[bool, ...]:
    """Patients come before cases, a column before part of a slide's name, and ids before names."""
    key = header_key(header)
    return not _is_person(header), header == IN_NAME, "name" in key, key != "patient"


def _keys(cells: Column) -> Column:
    keys = {cell: patient_key(given(cell)) for cell in set(cells.values())}
    return {number: keys[cell] for number, cell in cells.items()}


def _joined(other: Column, patients: Column) -> tuple[int, int] | None:
    """Find two rows that have one value in the `other` column, and are not one patient's."""
    first: dict[str, int] = {}
    for number, value in other.items():
        earlier = first.setdefault(value, number)
        if value and earlier != number and (patients[earlier] or None) != patients[number]:
            return earlier, number
    return None


def _ask_about_repeats(
    options: dict[str, Column], cases: Column, slides: Column, labels: Column, problems: list[str]
) -> None:
    known = _keys(cases)
    # A case's slides share many values, which says nothing of patients. One slide speaks for each.
    speakers = {known[number] or number: number for number in cases}.values()
    for name, written in options.items():
        if describes_slides(name) or len(set(written.values())) == len(written):
            continue
        cells = {number: given(cell) for number, cell in written.items()}
        if name == ID_START:
            suspect = bool(id_starts({number: slides[number] for number in speakers}, labels))
        else:
            suspect = repeats_as_ids(name, {number: cells[number] for number in speakers}, labels)
        if suspect and (rows := _joined(cells, known)):
            what = {ID_START: "the start of the slide's id", FOLDER: "the slide's folder"}
            neither = "the column of cases" if any(known.values()) else NO_COLUMN
            problems.append(
                f"no column is headed patient, but {what.get(name, name)} repeats as a patient's id "
                f"would: rows {rows[0]}, {rows[1]} have {cells[rows[0]]}. If it names the patient, "
                f"set cohort.columns.patient={name}. If nothing does, set that to {neither}"
            )


def _continued_rows(
    cells: Column, labels: Column, settings: CohortSettings, problems: list[str]
) -> list[int]:
    """Find the empty cells that mean "as above", as typing an id once, or merging cells, leaves."""
    typed = [number for number, cell in cells.items() if cell]
    empty = [number for number, cell in cells.items() if not cell and typed and number > typed[0]]
    if not empty or settings.empty_patient:
        return empty if settings.empty_patient == "above" else []
    above = {number: earlier for earlier, number in pairwise(cells)}
    agreements = [labels[n] == labels[above[n]] for n in empty if labels[n]]
    strangers = [labels[a] == labels[b] for a, b in pairwise(typed) if cells[a] != cells[b]]
    if all(agreements) and beats_chance(agreements, (sum(strangers) + 1) / (len(strangers) + 2)):
        return empty
    typed_on_every_slide = len({cells[number] for number in typed}) < 0.8 * len(typed)
    if not typed_on_every_slide or len(empty) > len(typed) / 2:
        problems.append(
            f"the patient is empty in {len(empty)} rows, such as row {empty[0]}. If that means the "
            "patient of the row above, set cohort.empty_patient=above; if the patient is not known, "
            "set it to unknown"
        )
    return []


def _named(header: str, cells: Column, continued: list[int], problems: list[str]) -> Patients:
    problems += [
        f"row {number}: a spreadsheet has rounded the patient to {cell}. Save that column as text"
        for number, cell in cells.items()
        if re.fullmatch(r"\d[.,]\d+E\+\d+", cell, re.IGNORECASE)
    ]
    written = {number: given(cell) for number, cell in cells.items()}
    keys, commonest = _keys(cells), spellings(written.values(), patient_key)
    names = {number: commonest[key] if key else "" for number, key in keys.items()}
    notes = []
    if continued:
        notes.append(f"{len(continued):,} slides take the patient of the row above.")
    if respelled := [
        n for n, name in names.items() if name and word_key(name) != word_key(cells[n])
    ]:
        notes.append(
            f"Some patients are written in two ways, which count as one: {cells[respelled[0]]} is "
            f"{names[respelled[0]]}."
        )
    if missing := [cells[number] for number, name in names.items() if not name]:
        notes.append(
            f"{len(missing):,} slides name no patient ({tally(missing)}), so each is taken to be "
            "from a different one."
        )
    return Patients(names, header, tuple(notes), tuple(continued))
