"""Reading a CSV, TSV or XLSX file as text cells, and finding its separator and header."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from asc_kedro.runtime.errors import UserError

MAX_ROWS = 100_000
MAX_BYTES = 200 * 2**20
HEADER_WITHIN = 30
SEPARATORS = ",;\t|"

Cells = list[list[str]]


@dataclass(frozen=True)
class Sheet:
    """A header and the rows below it that hold anything, by their number in the file."""

    header: list[str]
    rows: dict[int, list[str]]


def header_key(text: str) -> str:
    """Make `Slide ID`, `slide-id` and `slide_id` one header."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", text).strip().casefold())


def read_sheet(path: Path, expected: Collection[str]) -> Sheet:
    """Read the table whose header is the row, near the top, with most `expected` header keys."""
    if not path.is_file():
        raise UserError(f"There is no slide table at {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES >> 20} MiB, the limit for a table.")

    def fit(row: list[str]) -> tuple[int, int]:
        return sum(header_key(cell) in expected for cell in row), sum(map(bool, row))

    readings = _workbook(path) if path.suffix.lower() in (".xlsx", ".xlsm") else _text(path)
    cells = max(readings, key=lambda rows: max(map(fit, rows[:HEADER_WITHIN]), default=(0, 0)))
    if not any(map(any, cells)):
        raise UserError(f"{path} is empty.")
    top = max(range(min(len(cells), HEADER_WITHIN)), key=lambda index: fit(cells[index]))
    rows = {number: row for number, row in enumerate(cells[top + 1 :], top + 2) if any(row)}
    if len(rows) > MAX_ROWS:
        raise UserError(f"{path} has more than {MAX_ROWS:,} rows, the limit for a table.")
    return Sheet(cells[top], rows)


def _text(path: Path) -> Iterator[Cells]:
    """Read the file with each separator in turn."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as XLSX.") from None
    for separator in [mark for mark in SEPARATORS if mark in text] or [","]:
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        try:
            yield _trimmed(rows)
        except csv.Error as error:
            raise UserError(
                f"{path}, line {rows.line_num}: {error}. Is a quote unclosed?"
            ) from None


def _workbook(path: Path) -> list[Cells]:
    """Read each sheet of the workbook."""
    import openpyxl

    try:
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise UserError(f"{path} is not a readable XLSX workbook ({error}).") from None
    try:
        for sheet in book.worksheets:
            # Some programs record a wrong size, and rows beyond it would be dropped.
            sheet.reset_dimensions()
        return [_trimmed(map(_shown, row) for row in sheet.rows) for sheet in book.worksheets]
    finally:
        book.close()


def _shown(cell: Any) -> str:
    """Give a cell as the spreadsheet shows it: 7 in the format 000 is the id 007."""
    value = cell.value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and re.fullmatch("0+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)


def _trimmed(rows: Iterable[Iterable[str]]) -> Cells:
    return [[cell.replace("\0", "").strip() for cell in row] for row in islice(rows, 3 * MAX_ROWS)]
