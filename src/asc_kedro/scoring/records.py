"""Fitted classifiers with their scores, as stored."""

import numpy as np

from asc_kedro.cohort.records import Task
from asc_kedro.runtime.arrays import Floats, Mask, read_arrays
from asc_kedro.runtime.records import Record
from asc_kedro.runtime.store import Entry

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

    def logits(self) -> tuple[Floats, Floats]:
        """Read the logits, (slides, heads, outputs), of the fold's check and unseen slides.

        A check slide's come from a fit that left it out.
        """
        arrays = read_arrays(self.scores.folder / LOGITS, ["check", "unseen"])
        return arrays["check"], arrays["unseen"]

    def tile_logits(self, index: int) -> Floats | None:
        """Read the tile logits, (tiles, outputs), of an unseen slide whose tiles have a place."""
        return read_arrays(self.scores.folder / LOGITS, [f"tiles.{index}"]).get(f"tiles.{index}")


class Fits(Record):
    """A pipeline's fits, and a note on each method that it had to leave out."""

    fits: tuple[Fit, ...] = ()
    notes: tuple[str, ...] = ()


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits.astype(np.float64))))


def to_scores(logits: Floats, task: Task) -> Floats:
    """Average the heads' sigmoids; the classes of one label then share a total of 1.

    Shapes: logits (slides, heads, outputs); result (slides, outputs).
    """
    scores = sigmoid(logits).mean(1)
    if task.kind == "multiclass":
        scores /= scores.sum(1, keepdims=True)
    return np.asarray(scores)


def decide(scores: Floats, task: Task) -> Mask:
    """Predict the best class, or each output that scores at least a half."""
    if task.kind == "multiclass":
        return np.asarray(np.eye(scores.shape[1], dtype=bool)[scores.argmax(1)])
    return scores >= 0.5
