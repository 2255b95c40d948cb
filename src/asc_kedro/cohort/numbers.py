"""Reading a column of numbers, as spreadsheets and people write them."""

import math
import re

from asc_kedro.cohort.sheet import Column
from asc_kedro.cohort.words import TYPOGRAPHY, given

NUMBER = re.compile(r"[-+]?(\d[\d.,' ]*|[.,]\d+)(e[-+]?\d+)?")
LARGEST = 1e30


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(_bare(cell)))


def read_numbers(cells: Column, header: str, problems: list[str]) -> dict[int, float]:
    """Read the cells that are not missing. The whole column shows whether a comma is a decimal point."""
    texts = {number: _bare(cell) for number, cell in cells.items() if given(cell)}
    point = _decimal_point(set(texts.values()))
    if not point:
        number = next(number for number, text in texts.items() if "," in text)
        problems.append(
            f"row {number}: {header} is '{cells[number]}', whose comma may part thousands or "
            "decimals. Write the column without separators of thousands, and with a decimal point"
        )
        return {}
    grouped = re.compile(rf"(?<=\d)[{',' if point == '.' else '.'}' ](?=\d{{3}}(?!\d))")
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
    return " ".join(cell.translate(TYPOGRAPHY).casefold().removesuffix("%").split())


def _decimal_point(texts: set[str]) -> str | None:
    """Give the column's decimal point, or None if `1,234` is all that there is to go by."""
    with_comma = [text for text in texts if "," in text and NUMBER.fullmatch(text)]
    if not with_comma:
        return "."
    if not all(re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text) for text in with_comma):
        return ","
    # Decimals of three places would be written on every row, or with fewer places on some.
    plain = sum(text.isdigit() and int(text) >= 100 for text in texts)
    return "." if plain > 1 or any("." in text or text.count(",") > 1 for text in texts) else None
