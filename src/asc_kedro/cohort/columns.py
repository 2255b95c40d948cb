"""Finding the documented columns in a table's own header."""

from dataclasses import dataclass

from asc_kedro.cohort.records import Task
from asc_kedro.cohort.settings import Columns
from asc_kedro.cohort.sheet import header_key

ALIASES = {"patient": ("patient", "patient_id", "case_id")}
LABEL_PREFIX = "label_"


@dataclass(frozen=True)
class Layout:
    """The position of each column that the table has, and of each label column by its name."""

    columns: dict[str, int]
    labels: dict[str, int]


def expected_headers(renamed: Columns) -> set[str]:
    return {key for role in Columns.model_fields for key in _keys(role, renamed)}


def columns_present(header: list[str], renamed: Columns, task: Task) -> Columns:
    """Keep those of a study's column names that a table of new slides has too."""
    if task.kind == "multilabel":
        renamed = renamed.model_copy(update={"label": task.classes})
    keys = set(map(header_key, header))
    return Columns(
        **{role: own for role, own in renamed if own and keys >= set(_keys(role, renamed))}
    )


def find_columns(header: list[str], renamed: Columns, problems: list[str]) -> Layout:
    keys = [header_key(name) for name in header]
    shown = ", ".join(name for name in header if name)
    columns, labels = {}, {}
    for role in Columns.model_fields:
        wanted = _keys(role, renamed)
        found = [key for key in wanted if key in keys]
        problems += [f"two columns are named {key}" for key in found if keys.count(key) > 1]
        if getattr(renamed, role) and len(found) < len(wanted):
            absent = ", ".join(key for key in wanted if key not in found)
            problems.append(f"cohort.columns.{role} names {absent}, but the columns are: {shown}")
        elif role == "label":
            labels = {header[keys.index(key)]: keys.index(key) for key in found}
        elif found:
            columns[role] = keys.index(found[0])
    if not labels and not renamed.label:
        prefixed = [i for i, key in enumerate(keys) if key.startswith(LABEL_PREFIX)]
        labels = {header[i][len(LABEL_PREFIX) :].strip(): i for i in prefixed}
    return Layout(columns, labels)


def _keys(role: str, renamed: Columns) -> list[str]:
    names = getattr(renamed, role) or ALIASES.get(role, role)
    return [header_key(name) for name in ([names] if isinstance(names, str) else names)]
