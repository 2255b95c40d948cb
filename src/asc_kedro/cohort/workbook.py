"""Reading an XLSX workbook's cells as a spreadsheet shows them."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from asc_kedro.runtime.errors import UserError

MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]+\d+:[A-Z]+\d+)""")


def read_workbook[Table](
    path: Path,
    title: str | None,
    setting: str,
    gather: Callable[[Iterator[list[str]]], Table],
    max_bytes: int,
) -> dict[str, Table]:
    """Gather the rows of the sheet called `title`, or else of each visible sheet."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if max(member.file_size for member in archive.infolist()) > max_bytes:
                raise UserError(f"{path} unpacks to over {max_bytes >> 20} MiB, a table's limit.")
        # openpyxl warns of styles and drop-down lists that it would not save again.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            sheets = [sheet for sheet in book.worksheets if _is_wanted(sheet, title)]
            if title and not sheets:
                titles = ", ".join(book.sheetnames)
                raise UserError(f"{setting} is {title}, but the sheets of {path} are: {titles}.")
            return {sheet.title: gather(_rows(sheet)) for sheet in sheets}
    except (UserError, PermissionError):
        raise
    except Exception as error:
        # Damage surfaces as an error of zipfile, zlib, the XML parser or any part of openpyxl.
        raise UserError(
            f"{path} is not a readable XLSX workbook ({error}). Save it again, without a password."
        ) from None


def _is_wanted(sheet: Any, title: str | None) -> bool:
    if title:
        return bool(sheet.title.strip().casefold() == title.strip().casefold())
    return bool(sheet.sheet_state == "visible")


def _rows(sheet: Any) -> Iterator[list[str]]:
    """A cell that is merged over several rows gives its value to all of them."""
    # Some programs record a wrong size, and rows beyond it would be dropped.
    sheet.reset_dimensions()
    merges = _merges(sheet)
    running: dict[int, tuple[int, str]] = {}
    for number, row in enumerate(sheet.rows, 1):
        cells = list(map(_shown, row))
        running = {column: merge for column, merge in running.items() if merge[0] >= number}
        for column, last in merges.get(number, ()):
            running[column] = last, "".join(cells[column : column + 1])
        if any(cells):
            cells += [""] * (max(running, default=0) + 1 - len(cells))
            for column, (_, value) in running.items():
                cells[column] = value
        yield cells


def _merges(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """Give, by its first row, each merged range's first column (from 0) and last row."""
    from openpyxl.utils import range_boundaries

    merges = defaultdict(list)
    # openpyxl lists merged cells only if it loads every cell of the workbook into memory.
    with sheet._get_source() as source:
        for reference in MERGED.findall(source.read()):
            column, first, _, last = range_boundaries(reference.decode())
            merges[first].append((column - 1, last))
    return merges


def _shown(cell: Any) -> str:
    """Give a cell as the spreadsheet shows it: 7 in the format 000 is the id 007."""
    value = cell.value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and re.fullmatch("0+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)
