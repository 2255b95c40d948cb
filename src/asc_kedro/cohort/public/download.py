"""What reading any downloaded data set needs."""

import csv
from collections.abc import Mapping
from pathlib import Path

from asc_kedro.runtime.errors import UserError


def find_file(folder: Path, names: tuple[str, ...], data_set: str) -> Path:
    """Find a label file at one of its usual places."""
    if found := [folder / name for name in names if (folder / name).is_file()]:
        return found[0]
    raise UserError(
        f"{folder} is not {data_set} as it is downloaded: it has no {' or '.join(names)}."
    )


def read_pairs(path: Path) -> list[tuple[str, str]]:
    """Read the first two columns of every row, with or without a header."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [
            (row[0].strip(), row[1].strip().lower()) for row in csv.reader(file) if len(row) > 1
        ]


def check_counts(found: Mapping[str, int], published: Mapping[str, int], folder: Path) -> None:
    if wrong := [
        f"{found.get(name, 0)} {name}, not {n}"
        for name, n in published.items()
        if found.get(name) != n
    ]:
        raise UserError(
            f"{folder} is not the whole data set: it lists {'; '.join(wrong)}. Download the rest, or "
            "run a scaled-down protocol on this part: cohort.check_counts=false"
        )
