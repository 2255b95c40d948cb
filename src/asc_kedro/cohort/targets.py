"""Choosing a table's task, and reading its targets in the form that this task needs."""

import re
from collections.abc import Sequence

from asc_kedro.cohort.classes import class_key, matching
from asc_kedro.cohort.columns import Layout
from asc_kedro.cohort.labels import Labelled, known_labels, multi_label, single_label
from asc_kedro.cohort.numbers import read_numbers
from asc_kedro.cohort.records import Row, groups
from asc_kedro.cohort.settings import NO_COLUMN, CohortSettings
from asc_kedro.cohort.sheet import Sheet, header_key
from asc_kedro.cohort.times import FEWEST_EVENTS, read_times, usual_horizon
from asc_kedro.tasks import TASKS, Multiclass, Survival, Target, Task

TIMES = ("time", "event")
LADDERS = (
    r"(?:grade |stage |g)?(?:(i)|(ii)|(iii)|(iv))",
    r"(?:(none|normal|negative)|(low|mild|weak)|(intermediate|mid|middle|medium|moderate)"
    r"|(high|severe|strong))(?: grade| risk)?",
)
"""Words whose order is plain. Each pattern's groups are its steps."""


def task_class(sheet: Sheet, settings: CohortSettings, task: Task | None) -> type[Task]:
    """Without the user's word, a table is of survival if its times are named, or it has no label."""
    if task:
        return type(task)
    if settings.task:
        return TASKS.get(settings.task, Multiclass)
    columns = settings.columns
    if columns.label not in (None, NO_COLUMN):
        return Multiclass
    is_named = not {columns.time, columns.event} <= {None, NO_COLUMN}
    has_label = not columns.label and any(header_key(h).startswith("label") for h in sheet.header)
    return Survival if is_named or (not has_label and any(map(sheet.find, TIMES))) else Multiclass


def time_columns(
    sheet: Sheet, settings: CohortSettings, required: bool, problems: list[str]
) -> tuple[str, ...] | str:
    """Name the columns of the time and the event, which are then read as a survival task's labels."""
    names = tuple(getattr(settings.columns, role) or role for role in TIMES)
    absent = [role for role, name in zip(TIMES, names, strict=True) if not sheet.find(name)]
    problems += [
        f"survival needs the column {getattr(settings.columns, role) or role}. Name it with "
        f"cohort.columns.{role}, among: {sheet.names}"
        for role in absent
        if required
    ]
    return NO_COLUMN if absent else names


def read_targets(
    sheet: Sheet,
    layout: Layout,
    settings: CohortSettings,
    kind: type[Task],
    task: Task | None,
    problems: list[str],
) -> Labelled:
    """Given the `task` of a fitted model, labels are optional, and must suit it."""
    names, places = list(layout.labels), list(layout.labels.values())
    columns = [sheet.column(place) for place in places]
    if task and not names:
        return task, {}
    if not task:
        problems += _unused_settings(settings, kind)
    if kind.reads == "times":
        targets = read_times(columns[0], columns[-1], names * 2, settings.events, problems)
        if not task:
            horizon = settings.horizon or usual_horizon(_untested(targets, sheet, layout))
            task = kind.model_validate({"horizon": horizon})
        return task, targets
    if kind.reads != "classes" and len(names) > 1:
        problems.append(f"this task has one label column, not {' and '.join(names)}")
    if kind.reads == "numbers":
        numbers = read_numbers(columns[0], names[0], problems)
        targets = {number: (value,) for number, value in numbers.items()}
        return task or kind.model_validate({"quantity": names[0]}), targets
    cells = {number: [row[place] for place in places] for number, row in sheet.rows.items()}
    if task:
        return task, known_labels(task, names, cells, problems)
    if kind.reads == "grades":
        found = single_label(columns[0], settings.classes, None, before := list[str]())[0].classes
        problems += [] if found else before
        task = kind.model_validate({"classes": _in_order(found, settings.classes, problems)})
        return task, known_labels(task, names, cells, problems, "cohort.classes") if found else {}
    if len(names) == 1:
        return single_label(columns[0], settings.classes, settings.positive, problems)
    if settings.classes or settings.positive:
        problems.append("cohort.classes and cohort.positive are for one label column, not several")
    return multi_label(names, cells, problems)


def target_problems(task: Task, rows: Sequence[Row], is_study: bool) -> list[str]:
    """Find what is wrong with the targets taken together."""
    labelled = [row for row in rows if row.target]
    targets = {row.patient: row.target for row in labelled if row.target}
    if task.reads == "numbers" and is_study and len({row.target for row in labelled}) < 2:
        return [
            f"the label is {'the same' if labelled else 'missing'} on every row, so there is nothing to learn"
        ]
    if not isinstance(task, Survival):
        return []
    problems = [
        f"patient {slides[0].patient} has both {' and '.join(sorted(found))}: see row {slides[0].number}"
        for slides in groups(labelled, lambda row: row.patient)
        if len(found := {task.name(row.target or ()) for row in slides}) > 1
    ]
    times = [time for time, event in targets.values() if event]
    last = max(targets.values(), default=(0,))[0]
    if is_study and len(times) < FEWEST_EVENTS:
        problems.append(
            f"{len(times)} of {len(targets)} patients have an event, and a survival study needs "
            f"at least {FEWEST_EVENTS}"
        )
    elif is_study and not min(times) <= task.horizon < last:
        problems.append(
            f"survival cannot be told at {task.horizon:g}: the first event is at {min(times):g}, and "
            f"the last time is {last:g}. Set the horizon (cohort.horizon) between them"
        )
    return problems


def _unused_settings(settings: CohortSettings, kind: type[Task]) -> list[str]:
    served = {
        "classes": ("classes", "grades"),
        "positive": ("classes",),
        "events": ("times",),
        "horizon": ("times",),
    }
    return [
        f"cohort.{name} has no meaning for this task. Remove it, or set cohort.task"
        for name, forms in served.items()
        if getattr(settings, name) and kind.reads not in forms
    ]


def _untested(targets: dict[int, Target], sheet: Sheet, layout: Layout) -> list[Target]:
    splits = sheet.column(layout.columns["split"]) if "split" in layout.columns else {}
    return [
        t
        for number, t in targets.items()
        if not class_key(splits.get(number, "")).startswith("test")
    ]


def _in_order(classes: tuple[str, ...], listed: Sequence[str], problems: list[str]) -> list[str]:
    """Order classes as listed, by the one number in which they differ, or by words such as low and high."""
    keys = list(map(class_key, classes))
    if listed:
        places = [matching(name, keys) or class_key(name) for name in listed]
        steps = [float(places.index(key) if key in places else len(places)) for key in keys]
    else:
        steps = _steps(keys)
    if len(set(steps)) < len(keys):
        problems.append(
            f"the order of {', '.join(classes[:10])} is not plain. List them from the lowest to the "
            "highest, as in cohort.classes=[low,mid,high]"
        )
        return list(classes)
    return [name for _, name in sorted(zip(steps, classes, strict=True))]


def _steps(keys: list[str]) -> list[float]:
    numbered = [re.fullmatch(r"(\D*?)(-?\d+(?:\.\d+)?)\+?", key) for key in keys]
    if all(numbered) and len({match[1] for match in numbered if match}) == 1:
        steps = [float(match[2]) for match in numbered if match]
        # In G-1 and G-2, the dash is no sign.
        return steps if not (numbered[0] and numbered[0][1]) else list(map(abs, steps))
    for ladder in LADDERS:
        if all(matches := [re.fullmatch(ladder, key) for key in keys]):
            return [float(match.lastindex or 0) for match in matches if match]
    return []
