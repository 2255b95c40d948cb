"""What can be wrong between the rows of a table."""

import unicodedata
from collections.abc import Iterable

from asc_kedro.cohort.records import Row, groups


def conflicts(rows: list[Row]) -> list[str]:
    named = [row for row in rows if row.slide_id]
    problems = [
        f"{numbers(same)} have the same slide_id, {same[0].slide_id}"
        for same in groups(named, lambda row: unicodedata.normalize("NFC", row.slide_id))
        if len(same) > 1
    ]
    problems += [
        f"{numbers(same)} name the same file, {same[0].source.file}"
        for same in groups(named, lambda row: row.source.file.resolve())
        if len({row.slide_id for row in same}) > 1
    ]
    present = [row for row in named if row.source.file.exists()]
    kinds = groups(present, lambda row: (bool(row.source.path), bool(row.source.features)))
    if len(kinds) > 1:
        problems.append(
            f"{numbers(own[0] for own in kinds)} differ in kind: all rows must give slides, all "
            "features, or all both"
        )
    for column in ("split", "fold"):
        problems += _partition_problems(named, column)
    if named and not present:
        problems.append(
            f"none of its files exists, such as {named[0].source.file}. "
            "Paths are relative to the table; without them, set cohort.folder"
        )
    return problems


def _partition_problems(rows: list[Row], column: str) -> list[str]:
    placed = [row for row in rows if getattr(row, column)]
    unplaced = [row for row in rows if row.target and not getattr(row, column)]
    problems = [f"row {row.number}: the {column} is empty" for row in unplaced if placed]
    for slides in groups(placed, lambda row: row.patient):
        sides = {getattr(row, column): row.slide_id for row in slides}
        if len(sides) > 1:
            where = " and ".join(f"{side} ({slide})" for side, slide in sides.items())
            problems.append(
                f"{numbers(slides)}: patient {slides[0].patient} has slides in {where}. Put each "
                f"patient in one {column}, or remove the {column} column to have folds made for you"
            )
    return problems


def numbers(rows: Iterable[Row]) -> str:
    return "rows " + ", ".join(str(row.number) for row in rows)
