"""The list of a study's or a prediction's slides, which the report and the viewer both show."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from asc_kedro.cohort.records import Cohort, Row
from asc_kedro.runtime.records import Record
from asc_kedro.slides.grid import Grid
from asc_kedro.slides.records import Source, Tiles
from asc_kedro.stats.calibration import logit
from asc_kedro.tasks import Multiclass, Task

INDEX = "view/slides.json"
QUANTITIES = ("risk", "value")
"""The score columns of tasks that have no classes."""


class Listed(Record):
    """One slide. `role` is test, val, train, unlabelled, unused, new or failed."""

    slide_id: str
    role: str
    patient: str = ""
    site: str = ""
    fold: str = ""
    label: str = ""
    call: str = ""
    scores: dict[str, float] = {}  # noqa: RUF012
    thresholds: dict[str, float] = {}  # noqa: RUF012
    output: int = 0
    """The output whose tile scores are shown first."""
    mistake: bool = False
    margin: float | None = None
    """How far the call is from being another, in log odds."""
    error: float | None = None
    """Orders labelled slides from the best result to the worst."""
    unfamiliar: bool = False
    seen: bool = False
    failure: str = ""
    source: Source | None = None
    grid: Grid | None = None
    layers: str | None = None
    """The hash that names its file of layers."""


class Listing(Record):
    title: str
    outputs: tuple[str, ...]
    rule: str
    synthetic: bool
    slides: tuple[Listed, ...]


def layers_file(name: str) -> str:
    return f"view/{name}.safetensors"


def listed_slides(
    cohort: Cohort,
    tiles: Tiles,
    scores: pd.DataFrame,
    failures: Mapping[str, str],
    trained: Collection[str] = (),
) -> list[Listed]:
    """Describe every slide of the table. `scores` has at most one row of predictions.csv a slide."""
    found = {row["slide_id"]: row for row in scores.to_dict("records")}
    slides = []
    for name, row in cohort.rows.items():
        if name in failures:
            result: dict[str, Any] = {"role": "failed", "failure": failures[name]}
        elif name in found:
            result = _result(found[name], cohort.task)
        else:
            result = {"role": "train" if name in trained else "unused"}
        if tiled := tiles.slides.get(name):
            source = tiled.source.model_copy(update={"path": tiled.source.file.absolute()})
            result |= {"source": source, "grid": tiled.tiling.grid}
        slides.append(Listed(slide_id=name, **_origin(row, cohort), **result))
    return slides


def _origin(row: Row, cohort: Cohort) -> dict[str, Any]:
    return {
        "patient": row.patient if cohort.patients_known else "",
        "site": row.site or "",
        "label": cohort.task.name(row.target) if row.target else "",
    }


def _result(row: Mapping[str, Any], task: Task) -> dict[str, Any]:
    scores = _columns(row, "score_") | {name: row[name] for name in QUANTITIES if name in row}
    thresholds, call = _columns(row, "threshold_"), row.get("predicted", "")
    result = {
        "role": row.get("split", "new"),
        "fold": row.get("fold", ""),
        "call": call,
        "scores": scores,
        "thresholds": thresholds,
        "mistake": bool(call and row["label"] and call != row["label"]),
        "unfamiliar": row.get("unfamiliar") is True,
        "seen": row.get("seen_in_training", False),
    }
    if not task.has_classes:
        return result | {"mistake": bool(task.classes) and result["mistake"]}
    if not thresholds:
        return result
    reached = np.array([scores[name] for name in thresholds])
    needed = np.array(list(thresholds.values()))
    support = np.log(reached.clip(1e-12) / needed)
    if isinstance(task, Multiclass):
        margin = np.ptp(np.sort(support)[-2:])
    else:
        margin = np.abs(logit(reached) - logit(needed)).min()
    error = (margin if result["mistake"] else -margin) if row["label"] else None
    return result | {"output": int(support.argmax()), "margin": margin, "error": error}


def _columns(row: Mapping[str, Any], prefix: str) -> dict[str, float]:
    return {key.removeprefix(prefix): row[key] for key in row if key.startswith(prefix)}
