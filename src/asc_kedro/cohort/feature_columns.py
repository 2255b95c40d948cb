"""Columns of feature files that are named for their encoders, such as `features_uni`."""

import re
from pathlib import Path

from asc_kedro.cohort.files import beside
from asc_kedro.cohort.sheet import Sheet
from asc_kedro.cohort.words import given
from asc_kedro.runtime.files import file_name
from asc_kedro.slides.formats import is_features

HEADER = re.compile(r"features[\s_.-]+(.+)", re.IGNORECASE)


def feature_columns(sheet: Sheet, problems: list[str]) -> dict[str, int]:
    """Find them by their headers and their cells, so that `features_count` is not taken for one."""
    found: dict[str, int] = {}
    for index, header in enumerate(sheet.header):
        match = HEADER.fullmatch(header)
        if match and any(is_features(Path(cell)) for cell in sheet.column(index).values()):
            name = file_name(match[1][:60]).casefold()
            if found.setdefault(name, index) != index:
                problems.append(f"two columns hold the features of {name}")
    return found


def feature_files(
    sheet: Sheet, columns: dict[str, int], number: int, table: Path, problems: list[str]
) -> dict[str, Path]:
    """Give a row's file of each encoder. A slide's id could not tell which file is whose."""
    cells = {name: given(sheet.rows[number][index]) for name, index in columns.items()}
    problems += [
        f"{sheet.header[columns[name]]} names no .h5, .pt or .npy file. Every slide needs one of "
        "each encoder: give it, or remove the row"
        for name, cell in cells.items()
        if not is_features(Path(cell))
    ]
    return {name: beside(table, cell) for name, cell in cells.items() if cell}


def unused_features(sheet: Sheet, used: set[int]) -> list[str]:
    """Give a note on the columns that gave way to one that is headed, or named as, `features`."""
    names = [sheet.header[i] for i in feature_columns(sheet, []).values() if i not in used]
    if not names or not sheet.find("features"):
        return []
    return [
        f"Not used: {', '.join(names)}. For several encoders, head every column of features "
        "features_NAME."
    ]
