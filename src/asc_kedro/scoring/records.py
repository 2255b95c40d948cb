"""Fitted classifiers with their scores, as stored."""

from collections.abc import Sequence

import numpy as np

from asc_kedro.cohort.records import Task
from asc_kedro.runtime.arrays import Floats, Mask, read_arrays
from asc_kedro.runtime.records import Record
from asc_kedro.runtime.store import Entry
from asc_kedro.stats.calibration import sigmoid

FINAL = "final"
LOGITS, MODEL = "logits.safetensors", "model.json"


class Fit(Record):
    """One method, fitted for one fold from one seed."""

    method: str
    fold: str
    seed: int
    kind: str
    """Which classifier reads `model`."""
    model: Entry
    scores: Entry
    parameters: dict[str, float | str] = {}  # noqa: RUF012
    thresholds: tuple[float, ...] | None = None
    """Each output's, if not a half."""

    def logits(self) -> tuple[Floats, Floats]:
        """Read the logits, (slides, heads, outputs), of the fold's check and unseen slides.

        A check slide's come from a fit that left it out.
        """
        arrays = read_arrays(self.scores.folder / LOGITS, ["check", "unseen"])
        return arrays["check"], arrays["unseen"]

    def tile_logits(self, places: Sequence[int]) -> list[Floats]:
        """Read the tile logits, (tiles, outputs), of unseen slides whose tiles have coordinates."""
        arrays = read_arrays(self.scores.folder / LOGITS, {f"tiles.{place}" for place in places})
        return [arrays[f"tiles.{place}"] for place in places]


class Fits(Record):
    """A pipeline's fits, and a note on each method that it had to leave out."""

    fits: tuple[Fit, ...] = ()
    notes: tuple[str, ...] = ()


def gather(*parts: Fits) -> Fits:
    return Fits(
        fits=tuple(fit for part in parts for fit in part.fits),
        notes=tuple(note for part in parts for note in part.notes),
    )


def to_scores(logits: Floats, task: Task) -> Floats:
    """Average the heads' sigmoids; or, for the K classes of one label, take a softmax.

    Each class's logit is against the rest, so a difference of two counts the evidence K / (K - 1)
    times. Normalising sigmoids instead would lose the ranking wherever they saturate.
    Shapes: logits (slides, heads, outputs); result (slides, outputs).
    """
    if task.kind != "multiclass":
        return np.asarray(sigmoid(logits).mean(1))
    evidence = logits.astype(np.float64).mean(1) * (1 - 1 / logits.shape[2])
    return np.asarray(np.exp(evidence - np.logaddexp.reduce(evidence, axis=1, keepdims=True)))


def decide(scores: Floats, task: Task, thresholds: Floats) -> Mask:
    """Predict each output that reaches its threshold; of one label's classes, the one most above it."""
    if task.kind == "multiclass":
        return np.asarray(np.eye(scores.shape[1], dtype=bool)[(scores / thresholds).argmax(1)])
    return scores >= thresholds


def call_rule(task: Task) -> str:
    """Say in words what `decide` does, to be shown beside every call."""
    return {
        "binary": f"{task.classes[-1]} if its score reaches its threshold",
        "multiclass": "the class with the highest score / threshold",
        "multilabel": "each label whose score reaches its threshold",
    }[task.kind]
