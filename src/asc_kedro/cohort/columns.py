"""Finding the documented columns in a table's own header."""

import re
from collections import Counter
from dataclasses import dataclass, field

from asc_kedro.cohort.classes import ABSENT, PRESENT, class_key
from asc_kedro.cohort.feature_columns import feature_columns
from asc_kedro.cohort.records import Task
from asc_kedro.cohort.settings import NO_COLUMN, Columns
from asc_kedro.cohort.sheet import Sheet, header_key, unnamed
from asc_kedro.cohort.words import SPLITS, given, is_missing, word_key
from asc_kedro.tasks import Multilabel

SLIDE_ROLES = ("slide_id", "path", "features")
SLIDE_HEADERS = ("filename", "slide", "slide_name", "slide_filename")
"""Read as `slide_id` where nothing else names the slide. STAMP's tables have the first."""
LABEL_PREFIX = re.compile(r"label[\s_-]+(?=.)", re.IGNORECASE)
ONE_LABEL = {"name", "id", "idx", "index", "code", "text", "str", "int", "num", "number", "encoded"}
"""After `label_`, these mark a way of writing the label, not one of several labels."""
SPLIT_FLAGS = {"istrain", "istest", "istraining", "train", "holdout", "heldout", "testset"}


@dataclass(frozen=True)
class Layout:
    """The position of each column that the table has, and of each label column by its name.

    The patient column is not among them: `patients.py` finds it.
    """

    columns: dict[str, int]
    labels: dict[str, int]
    """For survival, these are the time and the event."""
    covariates: dict[str, int] = field(default_factory=dict)
    features: dict[str, int] = field(default_factory=dict)
    """By encoder, where there are several. The first is also among `columns`."""

    @property
    def used(self) -> set[int]:
        kinds = self.columns, self.labels, self.covariates, self.features
        return {index for kind in kinds for index in kind.values()}


def expected_headers(renamed: Columns) -> set[str]:
    names = {name for role in Columns.model_fields for name in _names(role, renamed)}
    return names | {*Columns.model_fields, *SLIDE_HEADERS, "patient_id", "case_id"}


def columns_present(sheet: Sheet, renamed: Columns, task: Task) -> Columns:
    """Keep those of a study's column names that a table of new slides has too.

    New slides are all scored alike, so they have neither a split nor folds.
    """
    if isinstance(task, Multilabel):
        renamed = renamed.model_copy(update={"label": task.classes})
    kept = {role: name for role, name in renamed if all(map(sheet.find, _names(role, renamed)))}
    kept |= {role: name for role, name in renamed if name == NO_COLUMN}
    if (
        task.classes
        and not isinstance(task, Multilabel)
        and not kept.get("label")
        and not sheet.find("label")
    ):
        # 0 and 1, or yes and no, could be the answers to any other question.
        telling = not set(map(class_key, task.classes)) <= {*ABSENT, *PRESENT, *"23456789"}
        holding = columns_of_classes(sheet, task)
        kept["label"] = holding[0] if telling and len(holding) == 1 else None
    return Columns(**kept | {"patient": renamed.patient, "split": NO_COLUMN, "fold": NO_COLUMN})


def columns_of_classes(sheet: Sheet, task: Task) -> list[str]:
    """Name the columns that hold nothing but the task's classes."""
    classes = set(map(class_key, task.classes))
    return [
        name
        for index, name in enumerate(sheet.header)
        if (values := _values(sheet, index)) and values <= classes
    ]


def find_columns(sheet: Sheet, renamed: Columns, problems: list[str]) -> Layout:
    columns, labels = {}, {}
    for role in Columns.model_fields:
        if role in ("patient", "time", "event") or getattr(renamed, role) == NO_COLUMN:
            continue
        found = {name: sheet.find(name) for name in _names(role, renamed)}
        problems += [f"two columns are named {name}" for name in found if len(found[name]) > 1]
        if absent := [name for name in found if not found[name]]:
            if getattr(renamed, role):
                problems.append(
                    f"cohort.columns.{role} names {', '.join(absent)}, but the columns are: "
                    f"{sheet.names}"
                )
        elif role == "label":
            labels = {sheet.header[places[0]]: places[0] for places in found.values()}
        else:
            (columns[role],) = (places[0] for places in found.values())
    if not labels and not renamed.label:
        labels = _prefixed_labels(sheet, problems)
    features = {} if renamed.features or "features" in columns else feature_columns(sheet, problems)
    if features:
        columns["features"] = next(iter(features.values()))
    unidentified = not renamed.slide_id and columns.keys().isdisjoint({"slide_id", "path"})
    if unidentified and (ids := _slide_columns(sheet)):
        columns["slide_id"] = ids[0]
    undivided = not renamed.split and columns.keys().isdisjoint({"split", "fold"})
    if undivided and (splits := _split_columns(sheet, Layout(columns, labels).used, problems)):
        columns["split"] = splits[0]
    return Layout(columns, labels, features=features if len(features) > 1 else {})


def _names(role: str, renamed: Columns) -> list[str]:
    names = getattr(renamed, role) or role
    return [names] if isinstance(names, str) else list(names)


def _values(sheet: Sheet, index: int) -> set[str]:
    return {class_key(cell) for cell in set(sheet.column(index).values()) if not is_missing(cell)}


def _prefixed_labels(sheet: Sheet, problems: list[str]) -> dict[str, int]:
    labels = {
        name[prefix.end() :]: index
        for index, name in enumerate(sheet.header)
        if (prefix := LABEL_PREFIX.match(name))
    }
    flags = {
        tuple(class_key(cell) in PRESENT for cell in sheet.column(index).values())
        for index in labels.values()
    }
    if len(labels) > 1 and (len(flags) == 1 or ONE_LABEL & set(map(header_key, labels))):
        headers = [sheet.header[index] for index in labels.values()]
        problems.append(
            f"{' and '.join(headers)} may be one label, written in several ways. Name it, as in "
            f"cohort.columns.label={headers[0]}, or list them all there if they are several labels"
        )
    return labels


def _slide_columns(sheet: Sheet) -> list[int]:
    """pandas and R save a table's index first, under an empty header. It may be mere row numbers."""
    named = [index for name in SLIDE_HEADERS for index in sheet.find(name)]
    indexed = sheet.header[0] == unnamed(0) and not all(map(str.isdigit, sheet.column(0).values()))
    return [*named, *([0] if indexed else [])]


def _split_columns(sheet: Sheet, used: set[int], problems: list[str]) -> list[int]:
    """Know a split by its values, whatever its header. Ignoring it would train on held-out slides."""
    found = []
    for index, name in enumerate(sheet.header):
        counts = Counter(sheet.column(index).values())
        if index in used or len(counts) > 20:
            continue
        values = {word_key(cell) for cell in counts if given(cell)}
        placed = sum(count for cell, count in counts.items() if word_key(cell) in SPLITS)
        # A stray "test" among notes, or "valid" beside "invalid", is no split.
        divides = len(values) > 1 or (values <= {"test", "testing"} and placed < counts.total())
        if divides and 10 * placed >= counts.total() and "invalid" not in values:
            found.append(index)
        elif header_key(name) in SPLIT_FLAGS and len(values) == 2:
            problems.append(
                f"{name} seems to hold slides out. Write train, val or test in a split column, or "
                f"have it ignored with cohort.columns.split={NO_COLUMN}"
            )
    if len(found) > 1:
        problems.append(
            f"{' and '.join(sheet.header[index] for index in found)} each hold a split. Name one "
            f"with cohort.columns.split, or set that to {NO_COLUMN} to have folds made for you"
        )
    return found
