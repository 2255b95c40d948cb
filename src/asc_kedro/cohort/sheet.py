"""Reading a CSV, TSV or XLSX file as text cells, and finding its sheet, separator and header."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from statistics import mode

from asc_kedro.cohort.workbook import read_workbook
from asc_kedro.runtime.errors import UserError

MAX_ROWS = 100_000
MAX_BYTES = 200 * 2**20
HEADER_WITHIN = 30
SEPARATORS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm")

Rows = dict[int, list[str]]
"""The rows that hold anything, by their number as a spreadsheet counts."""
Column = dict[int, str]
"""A column's cells, by row number."""


@dataclass(frozen=True)
class Sheet:
    """A header, and the rows below it, each at least as long. `title` tells it from a workbook's other sheets."""

    header: list[str]
    rows: Rows
    title: str | None = None
    notes: tuple[str, ...] = ()

    def column(self, index: int) -> Column:
        return {number: row[index] for number, row in self.rows.items()}

    def find(self, name: str) -> list[int]:
        """List the columns of this name. The very spelling comes before others."""
        alike = [i for i, text in enumerate(self.header) if header_key(text) == header_key(name)]
        return [i for i in alike if self.header[i] == name] or alike

    @property
    def names(self) -> str:
        return ", ".join(filter(None, self.header))


def header_key(text: str) -> str:
    """Make `Slide ID`, `SlideID`, `slide.id` and `#slide_id` one header."""
    return re.sub(r"^#(?=.)|[\s_.:*-]+", "", unicodedata.normalize("NFKC", text).casefold())


def unnamed(index: int) -> str:
    """Name a column whose header cell is empty."""
    return f"column_{index + 1}"


def read_sheet(
    path: Path, expected: Collection[str], title: str | None = None, setting: str = "cohort.sheet"
) -> Sheet:
    """Read the table whose header is the row, near the top, with most of the `expected` names.

    `title` picks a workbook's sheet, and `setting` is the parameter by which the user gives it.
    """
    if not path.is_file():
        raise UserError(f"There is no slide table at {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES >> 20} MiB, the limit for a table.")
    keys = set(map(header_key, expected))
    if path.suffix.lower() not in WORKBOOKS:
        return _below_header(path, _text(path, keys), keys)
    sheets = read_workbook(path, title, setting, _filled, MAX_BYTES)
    known = {name: _known_headers(rows, keys) for name, rows in sheets.items() if rows}
    # One known word is what a sheet of notes or a legend has too.
    tables = [name for name, count in known.items() if count >= min(2, max(known.values()))]
    if len(tables) > 1:
        raise UserError(
            f"{path} has a table on each of the sheets {', '.join(tables)}. Name one with "
            f"{setting}, or gather the rows on one sheet."
        )
    if not tables:
        raise UserError(f"{path} is empty.")
    return replace(
        _below_header(path, sheets[tables[0]], keys),
        title=tables[0] if title or len(sheets) > 1 else None,
    )


def _below_header(path: Path, rows: Rows, keys: set[str]) -> Sheet:
    if not rows:
        raise UserError(f"{path} is empty.")
    top = _header_row(rows, keys)
    header, body = rows[top], {number: row for number, row in rows.items() if number > top}
    if len(body) > MAX_ROWS:
        raise UserError(f"{path} has more than {MAX_ROWS:,} rows, the limit for a table.")
    body = {number: row + [""] * (len(header) - len(row)) for number, row in body.items()}
    known = [i for i, name in enumerate(header) if header_key(name) in keys]
    skipped = _comments(body) | {
        number for number, row in body.items() if known and all(row[i] == header[i] for i in known)
    }
    body = {number: row for number, row in body.items() if number not in skipped}
    names = [
        name or (unnamed(i) if any(row[i] for row in body.values()) else "")
        for i, name in enumerate(header)
    ]
    shown = ", ".join(map(str, sorted(skipped)[:10])) + (", ..." if len(skipped) > 10 else "")
    notes = (f"Comments or a repeated header were passed over in {path.name}: row {shown}.",)
    return Sheet(names, body, notes=notes if skipped else ())


def _comments(rows: Rows) -> set[int]:
    """Find rows such as `# from the archive`. Where most rows begin with #, it is part of an id."""
    marked = {number: row for number, row in rows.items() if row[0].startswith(("#", "```"))}
    if 2 * len(marked) > len(rows):
        return set()
    return {n for n, row in marked.items() if row[0].startswith(("# ", "##")) or not any(row[1:])}


def _header_row(rows: Rows, keys: set[str]) -> int:
    """Without a known name to go by, take the first row that is as wide as most are."""
    top = list(islice(rows, HEADER_WITHIN))
    # cBioPortal describes its columns in a block of comments above the header.
    described = {a for a, b in pairwise(top) if rows[a][0][:1] == rows[b][0][:1] == "#"}
    candidates = [number for number in top if number not in described]
    usual = mode(_width(rows[number]) for number in reversed(top))

    def fit(number: int) -> tuple[int, bool, bool]:
        row = rows[number]
        return _matches(row, keys), _width(row) >= usual, not row[0].startswith("#")

    return max(candidates, key=fit)


def _width(row: list[str]) -> int:
    return max(index + 1 for index, cell in enumerate(row) if cell)


def _matches(row: list[str], keys: set[str]) -> int:
    return len(keys.intersection(map(header_key, row)))


def _known_headers(rows: Rows, keys: set[str]) -> int:
    return _matches(rows[_header_row(rows, keys)], keys) if rows else 0


def _text(path: Path, keys: set[str]) -> Rows:
    """Read the file with the separator that makes the best header."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as XLSX.") from None
    lines = io.StringIO(text, newline="").readlines()

    def fit(separator: str) -> tuple[int, int]:
        top = (line[: csv.field_size_limit()] for line in lines if line.strip())
        rows = _filled(_cells([line], separator) for line in islice(top, HEADER_WITHIN))
        return _known_headers(rows, keys), _width(rows[_header_row(rows, keys)]) if rows else 0

    return _filled(_records(path, lines, max(SEPARATORS, key=fit)))


def _cells(lines: list[str], separator: str, strict: bool = False) -> list[str]:
    return next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict))


def _records(path: Path, lines: list[str], separator: str) -> Iterator[list[str]]:
    """Yield each row's cells. A quoted cell may span lines, but must not swallow other rows."""
    reader = csv.reader([*lines, "\n"], delimiter=separator, skipinitialspace=True)
    start, number, width = 0, 1, 0
    try:
        for cells in reader:
            if reader.line_num > start + 1:
                spanned = lines[start : reader.line_num]
                _cells(spanned, separator, strict=True)
                separators = [line.count(separator) for line in spanned if line.strip()]
                if width > 1 and len(separators) > 1 and min(separators) >= width - 1:
                    raise csv.Error
            yield cells
            start, number, width = reader.line_num, number + 1, len(cells) or width
    except csv.Error:
        raise UserError(
            f'{path}, row {number}: a quote (") opens a cell and is not closed, which would hide '
            f"the rows below. Close or remove it:\n  {lines[start].strip()[:200]}"
        ) from None


def _filled(rows: Iterable[Iterable[str]]) -> Rows:
    """Trim cells and drop empty rows. Stop soon after the limit, so that a refusal is quick."""
    trimmed = ([_trimmed(cell) for cell in row] for row in rows)
    filled = ((number, row) for number, row in enumerate(trimmed, 1) if any(row))
    return dict(islice(filled, MAX_ROWS + HEADER_WITHIN + 1))


def _trimmed(cell: str) -> str:
    """Invisible characters come with text that is pasted from web pages, or joined from files."""
    return cell.replace("\0", "").replace("\u200b", "").replace("\ufeff", "").strip()
