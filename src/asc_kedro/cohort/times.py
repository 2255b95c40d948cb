"""From a column of times and a column of events to a survival task."""

import re
from collections.abc import Sequence

import numpy as np

from asc_kedro.cohort.classes import ABSENT, PRESENT, class_key, matching
from asc_kedro.cohort.numbers import read_numbers
from asc_kedro.cohort.sheet import Column, header_key
from asc_kedro.cohort.words import is_missing, spellings
from asc_kedro.tasks import Target

FEWEST_EVENTS = 10
WITHOUT_EVENT = re.compile(
    r"\W*(censor\w*|alive|living|lost.*|ned|(no|not|without) .*|(\w+ ?)?free|disease ?free)\W*"
)
WITH_EVENT = re.compile(r"event|death|dead|died|deceased|(recur|relapse|progress)\w*(/\w+)?")
MAY_MEAN_CENSORED = re.compile(r"cens|alive|living|lost|^noevent|eventfree|free$")
MAY_MEAN_ALIVE = re.compile(r"surviv|vital|free")
MEANS_EVENT = re.compile(r"event|death|dead|died|deceased")


def read_times(
    times: Column,
    events: Column,
    headers: Sequence[str],
    listed: Sequence[str],
    problems: list[str],
) -> dict[int, Target]:
    """Give a target to each row that has both. `listed` are the user's values that mean an event."""
    numbers = read_numbers(times, headers[0], problems)
    problems += [
        f"row {number}: {headers[0]} is {times[number]}, but a time cannot be negative"
        for number, time in numbers.items()
        if time < 0
    ]
    happened = _events(events, headers[1], listed, problems)
    return {n: (time, int(happened[n])) for n, time in numbers.items() if n in happened}


def usual_horizon(targets: Sequence[Target]) -> float:
    """Round the median time to one digit. A table does not say whether it counts days or years.

    Where follow-up ends at one time for most patients, take the median time of the events instead.
    """
    times, ended = [time for time, _ in targets] or [1], [time for time, event in targets if event]
    rounded = float(f"{np.median(times):.1g}")
    return rounded if not ended or min(ended) <= rounded < max(times) else float(np.median(ended))


def _events(
    cells: Column, header: str, listed: Sequence[str], problems: list[str]
) -> dict[int, bool]:
    known = {number: cell for number, cell in cells.items() if not is_missing(cell)}
    names = spellings(known.values(), class_key)
    shown = ", ".join(list(names.values())[:10])
    if listed:
        keys = {matching(name, names) for name in listed}
        if None in keys and len(names) > 1:
            problems.append(f"cohort.events, {', '.join(listed)}, must be among {header}: {shown}")
        return {number: class_key(cell) in keys for number, cell in known.items()}
    meanings = {key: _meaning(key, header) for key in names}
    if None in meanings.values():
        unclear = [names[key] for key, meaning in meanings.items() if meaning is None]
        problems.append(
            f"{header} holds {shown}, and '{unclear[-1]}' there may mean an event or censoring. List "
            "the values that mean an event, as in cohort.events=[VALUE]; all others are censored"
        )
        return {}
    return {number: bool(meanings[class_key(cell)]) for number, cell in known.items()}


def _meaning(key: str, header: str) -> bool | None:
    """Words speak for themselves. A 1 or a yes is an event, unless the header may ask the opposite."""
    word = re.sub(r"^\d\s*:\s*", "", key)
    if WITHOUT_EVENT.fullmatch(word):
        return False
    if WITH_EVENT.fullmatch(word):
        return True
    name = header_key(header)
    if MAY_MEAN_CENSORED.search(name) or (
        MAY_MEAN_ALIVE.search(name) and not MEANS_EVENT.search(name)
    ):
        return None
    return True if key in PRESENT else False if key in ABSENT else None
