"""Reading the table's columns of covariates, as numbers or as categories."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from asc_kedro.cohort.classes import class_key
from asc_kedro.cohort.covariates import Coding, Covariates
from asc_kedro.cohort.numbers import is_number, read_numbers
from asc_kedro.cohort.sheet import Column, Sheet
from asc_kedro.cohort.words import is_missing, spellings

MOST_COVARIATES, MOST_CATEGORIES = 100, 50
BOUND = re.compile(r"^[<>≤≥]=?\s*|(?<=\d\d)\+$")
"""As in the ages >89 and 90+."""


class CovariateColumns(NamedTuple):
    rows: dict[int, Covariates]
    notes: tuple[str, ...]


def find_covariates(
    sheet: Sheet, names: Sequence[str], labels: Sequence[int], of_model: bool, problems: list[str]
) -> dict[str, int]:
    """Give the position of each covariate's column."""
    source = "the model needs" if of_model else "cohort.covariates names"
    found: dict[str, int] = {}
    for name in names:
        if len(places := sheet.find(name)) != 1:
            problems.append(
                f"{source} one column called {name}, but the columns are: {sheet.names}"
                + ". Leave its cells empty where it is not known" * of_model
            )
        elif places[0] in labels:
            problems.append(f"{name} is what is predicted, so it cannot be a covariate")
        elif places[0] not in found.values():
            found[name] = places[0]
    if len(names) > MOST_COVARIATES:
        problems.append(f"cohort.covariates may name {MOST_COVARIATES} columns at most")
    return found


def read_covariates(
    sheet: Sheet, places: dict[str, int], codings: Sequence[Coding], problems: list[str]
) -> CovariateColumns:
    """Given a fitted model's `codings`, each column must be of the kind that the model knows."""
    rows: dict[int, Covariates] = defaultdict(dict)
    known, words = {coding.name: coding for coding in codings}, []
    for name, place in places.items():
        cells = {n: cell for n, cell in sheet.column(place).items() if not is_missing(cell)}
        bare = {number: BOUND.sub("", cell) for number, cell in cells.items()}
        coding = known.get(name)
        if not coding.shares if coding else _are_numbers(bare):
            numbers = read_numbers(bare, name, problems)
            column: dict[int, float | str] = dict(numbers)
            kind = f"{min(numbers.values(), default=0):g} to {max(numbers.values(), default=0):g}"
            problems += _of_another_unit(coding, list(numbers.values())) if coding else []
        else:
            column = dict(_categories(cells, name, coding, problems))
            kind = ", ".join(sorted(set(map(str, column.values())))[:MOST_CATEGORIES])
        if not coding and not problems and len(set(column.values())) < 2:
            problems.append(
                f"the covariate {name} is {'the same' if column else 'missing'} on every row"
            )
        for number, value in column.items():
            rows[number][name] = value
        gaps = len(sheet.rows) - len(column)
        words.append(f"{name} ({kind}{f'; {gaps:,} unknown' if gaps else ''})")
    return CovariateColumns(rows, (f"Covariates: {', '.join(words)}.",) if words else ())


def _are_numbers(cells: Column) -> bool:
    """A few words among many different numbers are slips. Beside 1, 2 and 3, `3a` is a category."""
    values = set(cells.values())
    numbers = sum(map(is_number, values))
    return numbers == len(values) or (numbers > 10 and numbers > len(values) / 2)


def _categories(cells: Column, name: str, coding: Coding | None, problems: list[str]) -> Column:
    """Spell each category in one way. One that the model does not know is a gap."""
    names = spellings(coding.shares if coding else cells.values(), class_key)
    found = {n: names[key] for n, cell in cells.items() if (key := class_key(cell)) in names}
    if coding and 2 * len(found) < len(cells):
        strange = sorted({cell for number, cell in cells.items() if number not in found})
        problems.append(
            f"{name} holds {', '.join(strange[:10])}, but the model knows: {', '.join(coding.shares)}"
        )
    elif len(names) > MOST_CATEGORIES:
        problems.append(
            f"the covariate {name} has {len(names)} categories. Merge them into {MOST_CATEGORIES} at most"
        )
    return found


def _of_another_unit(coding: Coding, numbers: list[float]) -> list[str]:
    """Ages in days would all count as the oldest age in years."""
    low, high = coding.limits
    far = [number for number in numbers if not 2 * low - high <= number <= 2 * high - low]
    if low == high or 2 * len(far) <= len(numbers):
        return []
    return [
        f"{coding.name} is {far[0]:g}, but the model knows {low:g} to {high:g}. Is it in the study's unit?"
    ]
