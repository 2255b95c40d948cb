"""Saying how a cohort was read."""

from collections import Counter

from asc_kedro.cohort.records import Cohort


def describe(cohort: Cohort, labels: str | None = None) -> str:
    """Give the columns used, the classes with their counts or else `labels`, the patients, and any notes."""
    rows = cohort.rows.values()
    patients = len({row.patient for row in rows})
    whose = f" of {patients:,} patients" if cohort.patients_known else ""
    lines = [f"Read {cohort.name}: {len(rows):,} slides{whose}"]
    if cohort.headers:
        used = (
            role if role == name else f"{role} from {name}" for role, name in cohort.headers.items()
        )
        lines.append(f"Columns: {', '.join(used)}")
    if labels:
        lines.append(labels)
    elif any(row.target for row in rows):
        lines.append(cohort.task.describe([row.target for row in rows if row.target]))
    for heading, values in (("Split", [r.split for r in rows]), ("Sites", [r.site for r in rows])):
        if counts := Counter(filter(None, values)):
            sizes = ", ".join(f"{name} {count:,}" for name, count in counts.most_common())
            lines.append(f"{heading}: {sizes if len(counts) <= 6 else len(counts)}")
    return "\n  ".join([*lines, *cohort.notes])
