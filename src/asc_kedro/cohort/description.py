"""Saying how a cohort was read."""

from collections import Counter

from asc_kedro.cohort.records import Cohort


def describe(cohort: Cohort) -> str:
    """Give the columns used, the classes with their counts, the patients, and any notes."""
    rows = cohort.rows.values()
    patients = len({row.patient for row in rows})
    whose = f" of {patients:,} patients" if cohort.patients_known else ""
    lines = [f"Read {cohort.name}: {len(rows):,} slides{whose}"]
    if cohort.headers:
        used = (
            role if role == name else f"{role} from {name}" for role, name in cohort.headers.items()
        )
        lines.append(f"Columns: {', '.join(used)}")
    if any(row.target for row in rows):
        lines.append(_classes(cohort))
    for heading, values in (("Split", [r.split for r in rows]), ("Sites", [r.site for r in rows])):
        if counts := Counter(filter(None, values)):
            sizes = ", ".join(f"{name} {count:,}" for name, count in counts.most_common())
            lines.append(f"{heading}: {sizes if len(counts) <= 6 else len(counts)}")
    return "\n  ".join([*lines, *cohort.notes])


def _classes(cohort: Cohort) -> str:
    task, targets = cohort.task, [row.target for row in cohort.rows.values() if row.target]
    if task.kind == "multilabel":
        counts = [sum(flags) for flags in zip(*targets, strict=True)]
    else:
        names = Counter(map(task.name, targets))
        counts = [names[name] for name in task.classes]
    sizes = ", ".join(f"{name} ({n:,})" for name, n in zip(task.classes, counts, strict=True))
    if task.kind == "binary":
        return f"Classes: {sizes}; {task.classes[1]} is positive"
    if task.kind == "multilabel":
        return f"Labels, each present or not: {sizes}"
    return f"Classes: {sizes}; {'neither' if len(counts) == 2 else 'none'} is positive"
