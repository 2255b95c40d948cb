"""Reading a column of numbers, as spreadsheets and people write them."""

import math
import re

from asc_kedro.cohort.sheet import Column
from asc_kedro.cohort.words import TYPOGRAPHY, given

NUMBER = re.compile(r"[-+]?(\d[\d.,' ]*|[.,]\d+)(e[-+]?\d+)?")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")
FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
LARGEST = 1e30


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(_bare(cell)))


def read_numbers(cells: Column, header: str, problems: list[str]) -> dict[int, float]:
    """Read the cells that are not missing. The whole column shows whether a comma is a decimal point."""
    texts = {number: _bare(cell) for number, cell in cells.items() if given(cell)}
    point = _decimal_point(set(texts.values()))
    if not point:
        number = next(number for number, text in texts.items() if GROUPED.fullmatch(text))
        problems.append(
            f"row {number}: {header} is '{cells[number]}', whose comma or point may part thousands or "
            "decimals. Write the column without separators of thousands, or its decimals to another length"
        )
        return {}
    grouped = re.compile(
        rf"(?<=\d)(?<!^0)(?<!^[-+]0)[{',' if point == '.' else '.'}' ](?=\d{{3}}(?!\d))"
    )
    numbers = {}
    for number, text in texts.items():
        try:
            value = float(grouped.sub("", text).replace(point, "."))
        except ValueError:
            value = math.nan
        if NUMBER.fullmatch(text) and abs(value) < LARGEST:
            numbers[number] = value
        else:
            problems.append(f"row {number}: {header} is '{cells[number]}', which is not a number")
    return numbers


def _bare(cell: str) -> str:
    return " ".join(cell.translate(TYPOGRAPHY | FULL_WIDTH).casefold().removesuffix("%").split())


def _decimal_point(texts: set[str]) -> str | None:
    """Give the column's decimal point, or None if its 1,234 or 1.234 may mean two things."""
    with_comma, with_point = (
        [t for t in texts if mark in t and NUMBER.fullmatch(t)] for mark in ",."
    )
    # Decimals of three places would be written on every row, or with fewer places on some.
    has_whole_hundreds = sum(text.isdecimal() and int(text) >= 100 for text in texts) > 1
    if not with_comma:
        doubtful = with_point and has_whole_hundreds and all(map(GROUPED.fullmatch, with_point))
        return None if doubtful else "."
    if not all(re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text) for text in with_comma):
        # Beside 1,5 a typed 2.125 may be either, unless some row shows that points part thousands.
        is_shown = any(text.count(".") + text.count(",") > 1 for text in with_point)
        return "," if is_shown or not any(map(GROUPED.fullmatch, with_point)) else None
    is_plain = has_whole_hundreds or with_point or any(text.count(",") > 1 for text in with_comma)
    return "." if is_plain else None
