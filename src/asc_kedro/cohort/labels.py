"""From the cells of the label columns to a task and its targets."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from asc_kedro.cohort.records import Target, Task

NEGATIVE = ("normal", "negative", "benign", "0")
ABSENT = ("0", "false", "no", "n", "negative", "neg", "absent", "-")
PRESENT = ("1", "true", "yes", "y", "positive", "pos", "present", "+")
MAX_CLASSES = 100

Labelled = tuple[Task, dict[int, Target]]


def word_key(text: str) -> str:
    """Make `Tumor` and `TUMOR.` one word, and `1` and `1.0` another."""
    return " ".join(_plain(unicodedata.normalize("NFKC", text)).casefold().split()).rstrip(".")


def spellings(words: Iterable[str]) -> dict[str, str]:
    """Map each word's key to its commonest spelling, in the keys' order."""
    counts = Counter(_plain(word) for word in words if word)
    rarest_first = sorted(counts, key=lambda word: (counts[word], word))
    return dict(sorted({word_key(word): word for word in rarest_first}.items()))


def single_label(cells: dict[int, str], positive: str | None, problems: list[str]) -> Labelled:
    """Read one label column, given by row number. An empty cell is an unlabelled slide."""
    names = spellings(cells.values())
    keys, shown = list(names), ", ".join(list(names.values())[:10]) or "none"
    negatives = [key for key in keys if key in NEGATIVE]
    outputs = keys
    if not 2 <= len(keys) <= MAX_CLASSES:
        problems.append(f"a study needs 2 to {MAX_CLASSES} classes; found {len(keys)}: {shown}")
        return Task(kind="multiclass", classes=()), {}
    if positive is not None:
        if len(keys) == 2 and word_key(positive) in keys:
            outputs = [word_key(positive)]
        else:
            problems.append(f"cohort.positive, {positive}, must be one of two classes: {shown}")
    elif len(keys) == 2 and len(negatives) == 1:
        outputs = [key for key in keys if key not in negatives]
    classes = tuple(names[key] for key in sorted(keys, key=outputs.__contains__))
    targets = {
        number: tuple(int(word_key(cell) == key) for key in outputs)
        for number, cell in cells.items()
        if cell
    }
    return Task(kind="binary" if len(outputs) == 1 else "multiclass", classes=classes), targets


def multi_label(names: list[str], cells: dict[int, list[str]], problems: list[str]) -> Labelled:
    """Read several label columns, each saying whether its label is present."""
    targets = {}
    for number, row in cells.items():
        if not any(row):
            continue
        keys = [word_key(cell) for cell in row]
        problems += [
            f"row {number}: {name} is '{cell}', but each of several labels must be 0 or 1"
            for name, cell, key in zip(names, row, keys, strict=True)
            if key not in ABSENT + PRESENT
        ]
        targets[number] = tuple(int(key in PRESENT) for key in keys)
    return Task(kind="multilabel", classes=tuple(names)), targets


def known_labels(
    task: Task, names: list[str], cells: dict[int, list[str]], problems: list[str]
) -> dict[int, Target]:
    """Read label columns, if there are any, as the classes of a task that is already fixed."""
    keys, shown = [word_key(name) for name in task.classes], ", ".join(task.classes)
    if task.kind == "multilabel" and names:
        own = [word_key(name) for name in names]
        if sorted(own) != sorted(keys):
            problems.append(f"the label columns must be the model's: {shown}")
            return {}
        targets = multi_label(names, cells, problems)[1]
        return {
            number: tuple(target[own.index(key)] for key in keys)
            for number, target in targets.items()
        }
    labels = {number: row[0] for number, row in cells.items() if any(row)}
    problems += [
        f"row {n}: '{own}' is none of the model's classes: {shown}"
        for n, own in labels.items()
        if word_key(own) not in keys
    ]
    return {
        n: tuple(int(word_key(own) == word_key(name)) for name in task.outputs)
        for n, own in labels.items()
    }


def _plain(text: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", unicodedata.normalize("NFC", text.strip()))
