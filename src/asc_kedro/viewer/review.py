"""The reviewer's verdicts and notes, in review.csv."""

import csv
import io
from datetime import datetime
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import Field

from asc_kedro.report.listing import Listed
from asc_kedro.report.tables import FORMULA, to_csv
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.files import atomic
from asc_kedro.runtime.locks import locked
from asc_kedro.runtime.records import Settings

REVIEW = "review.csv"
COLUMNS = ["slide_id", "verdict", "note", "label", "predicted", "time"]
MAX_NOTE = 10_000

Rows = list[dict[str, str]]


class Change(Settings):
    """What is left out stays as it is, so two reviewers' windows do not undo each other's work."""

    slide_id: str
    verdict: Literal["", "agree", "disagree", "unsure", "unusable"] | None = None
    note: str | None = Field(None, max_length=MAX_NOTE, pattern=r"^[^\r]*$")


def read_review(folder: Path) -> Rows:
    """Read the file as we wrote it, or as a spreadsheet saved it."""
    if not (path := folder / REVIEW).exists():
        return []
    try:
        text = path.read_bytes().decode("utf-8-sig")
        separator = max(",;\t", key=text.partition("\n")[0].count)
        lines = io.StringIO(text, newline="")
        reader = csv.DictReader(lines, delimiter=separator, restval="", strict=True)
        rows = list(reader)
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except csv.Error as error:
        raise UserError(f"{path}, line {reader.line_num}: {error}.") from None
    header = reader.fieldnames or COLUMNS
    if "slide_id" not in header or len(set(header)) < len(header) or any(None in r for r in rows):
        raise UserError(
            f"{path} is not a table with a column slide_id and a different name for each column. "
            "Mend it, or move it away to begin a new review."
        )
    blank = dict.fromkeys(COLUMNS, "")
    return [blank | {name: _as_typed(cell) for name, cell in row.items()} for row in rows]


def save_change(folder: Path, change: Change, slide: Listed) -> dict[str, str]:
    """Change one slide's row, and return it. Other rows, and columns of the user's, are kept.

    A verdict is kept with the call that it judged, which a later run may change.
    """
    with locked(folder / f".{REVIEW}.lock"):
        rows = read_review(folder)
        row = next((row for row in reversed(rows) if row["slide_id"] == slide.slide_id), None)
        if row is None:
            rows.append(row := dict.fromkeys(COLUMNS, ""))
        if change.verdict is not None or not row["verdict"]:
            row |= {"label": slide.label, "predicted": slide.call}
        row |= change.model_dump(exclude_none=True)
        row["time"] = datetime.now().astimezone().isoformat(timespec="seconds")
        with atomic(folder / REVIEW) as scratch:
            scratch.write_bytes(to_csv(pd.DataFrame(rows).fillna("")))
    return row


def _as_typed(cell: str) -> str:
    """Drop the quote that keeps a spreadsheet from running the text as a formula."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell[1:]) else cell
