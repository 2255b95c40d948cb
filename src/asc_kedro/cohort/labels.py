"""From the cells of the label columns to a task and its targets."""

import re
from collections.abc import Collection, Sequence

from asc_kedro.cohort.classes import ABSENT, PRESENT, class_key, matching, positive_of
from asc_kedro.cohort.records import Target, Task
from asc_kedro.cohort.sheet import Column, Rows
from asc_kedro.cohort.words import is_missing, spellings
from asc_kedro.tasks import Binary, Multiclass, Multilabel

MAX_CLASSES = 100
MAX_WHOLE_NUMBERS, MAX_FRACTIONS = 10, 4
"""More different numbers than this are a measurement, unless the user lists them as classes."""
NUMBER = re.compile(r"[<>]?\s*[-+]?\d*[.,]?\d+(e[-+]?\d+)?\s*%?")

Labelled = tuple[Task, dict[int, Target]]


def single_label(
    cells: Column, listed: Sequence[str], positive: str | None, problems: list[str]
) -> Labelled:
    """Read one label column. `listed` are the user's classes, if any, in their order."""
    if listed:
        written = spellings(cells.values(), class_key)
        keys = [matching(name, written) or class_key(name) for name in listed]
        names = {key: written.get(key, name) for key, name in zip(keys, listed, strict=True)}
    else:
        names = _classes_in(cells.values())
    shown = ", ".join(list(names.values())[:10]) or "none"
    if not listed and _is_measurement(names):
        problems.append(
            f"the label is a number with {len(names)} values ({shown}), which are hardly classes. "
            "To predict the number, set cohort.task=regression. If they are classes, list them in cohort.classes"
        )
    elif not 2 <= len(names) <= MAX_CLASSES:
        problems.append(f"a study needs 2 to {MAX_CLASSES} classes; found {len(names)}: {shown}")
    else:
        task = _task(names, positive, problems)
        return task, _targets(task, cells, "cohort.classes", problems)
    return Multiclass(), {}


def multi_label(names: list[str], cells: Rows, problems: list[str]) -> Labelled:
    """Read several label columns, each saying whether its label is present."""
    flags = {number: [class_key(cell) for cell in row] for number, row in cells.items()}
    known = set(ABSENT + PRESENT) - (set() if any("+" in row for row in flags.values()) else {"-"})
    targets: dict[int, Target] = {}
    for number, row in cells.items():
        if known.isdisjoint(flags[number]) and all(map(is_missing, row)):
            continue
        problems += [
            f"row {number}: {name} is '{cell}', but each of several labels must be 0 or 1"
            for name, cell, key in zip(names, row, flags[number], strict=True)
            if key not in known
        ]
        targets[number] = tuple(int(key in PRESENT) for key in flags[number])
    return Multilabel(classes=tuple(names)), targets


def known_labels(
    task: Task,
    names: list[str],
    cells: Rows,
    problems: list[str],
    source: str = "the model's classes",
) -> dict[int, Target]:
    """Read label columns, if there are any, as the classes of a task that is already fixed."""
    if not names:
        return {}
    wanted, found = (list(map(class_key, words)) for words in (task.classes, names))
    if not isinstance(task, Multilabel) and len(names) == 1:
        column = {number: row[0] for number, row in cells.items()}
        return _targets(task, column, source, problems)
    if not isinstance(task, Multilabel) or sorted(found) != sorted(wanted):
        problems.append(f"the label columns must be the model's: {', '.join(task.classes)}")
        return {}
    targets = multi_label(names, cells, problems)[1]
    return {n: tuple(target[found.index(key)] for key in wanted) for n, target in targets.items()}


def marks(columns: Sequence[Column]) -> Labelled:
    """Mark the rows in which every label column says something, whatever it says."""
    rows = []
    for cells in columns:
        names = _classes_in(cells.values())
        rows.append(
            {n for n, cell in cells.items() if class_key(cell) in names or not is_missing(cell)}
        )
    marked = set.intersection(*rows) if rows else set()
    return Multilabel(classes=("labelled",)), dict.fromkeys(marked, (1,))


def _classes_in(cells: Collection[str]) -> dict[str, str]:
    """Name the classes by their keys. `Y` beside `yes` is no class of its own."""
    written = spellings(cells, class_key)
    signs = any(re.fullmatch(r"\d?\++|\+/-", key) for key in written)
    names = {
        key: name for key, name in written.items() if not is_missing(name) or (signs and key == "-")
    }
    if len(names) > 2 and names.keys() <= {*ABSENT, *PRESENT}:
        labels = [cell for cell in cells if class_key(cell) in names]
        commonest = spellings(labels, lambda cell: str(class_key(cell) in PRESENT)).values()
        return {class_key(name): name for name in commonest}
    return names


def _is_measurement(keys: Collection[str]) -> bool:
    numbers = [key for key in keys if NUMBER.fullmatch(key)]
    whole = not any(re.search(r"[.,]", number) for number in numbers)
    return len(numbers) > (MAX_WHOLE_NUMBERS if whole else MAX_FRACTIONS)


def _task(names: dict[str, str], positive: str | None, problems: list[str]) -> Task:
    chosen = None
    if len(names) == 2:
        chosen = matching(positive, names) if positive else positive_of(names)
    if positive and not chosen:
        shown = ", ".join(list(names.values())[:10])
        problems.append(f"cohort.positive, {positive}, must be one of two classes: {shown}")
    classes = tuple(names[key] for key in sorted(names, key=lambda key: key == chosen))
    return Binary(classes=classes) if chosen else Multiclass(classes=classes)


def _targets(task: Task, cells: Column, source: str, problems: list[str]) -> dict[int, Target]:
    """Give a target to each cell that names a class. Any other must mean that it is missing."""
    meanings = {class_key(name): name for name in task.classes}
    sides = [meanings.keys() & set(words) for words in (ABSENT, PRESENT)]
    keys = {cell: class_key(cell) for cell in set(cells.values())}
    if len(meanings) == 2 and all(sides):
        for words, (key,) in zip((ABSENT, PRESENT), sides, strict=True):
            meanings |= {w: meanings[key] for w in words if w != "-" or "+" in keys.values()}
    targets: dict[int, Target] = {}
    for number, cell in cells.items():
        if name := meanings.get(keys[cell]):
            targets[number] = task.target_of(name)
        elif not is_missing(cell):
            problems.append(
                f"row {number}: '{cell}' is none of {source}: {', '.join(task.classes)}"
            )
    return targets
