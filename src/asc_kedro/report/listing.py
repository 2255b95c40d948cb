"""The list of a study's or a prediction's slides, which the report and the viewer both show."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from asc_kedro.cohort.records import Cohort
from asc_kedro.evaluation.scored import Scored
from asc_kedro.runtime.records import Record
from asc_kedro.slides.grid import Grid
from asc_kedro.slides.records import Source, Tiles
from asc_kedro.stats.calibration import logit
from asc_kedro.tasks import Multiclass, Task

INDEX = "view/slides.json"
QUANTITIES = ("risk", "value")
"""The score columns of the tasks whose output is not a class."""


class Listed(Record):
    """One slide. `role` is test, val, train, unlabelled, unused, new or failed."""

    slide_id: str
    role: str
    patient: str = ""
    site: str = ""
    fold: str = ""
    label: str = ""
    call: str = ""
    figures: str = ""
    """The figures behind the call, in words."""
    scores: dict[str, float] = {}  # noqa: RUF012
    thresholds: dict[str, float] = {}  # noqa: RUF012
    """Of the scores that are probabilities."""
    output: int = 0
    """The output whose tile scores are shown first."""
    error: float | None = None
    """How far the result is from the label, where that can be told. It is above 0 for a mistake."""
    margin: float | None = None
    """How far the call is from being another."""
    unfamiliar: bool = False
    seen: bool = False
    failure: str = ""
    source: Source | None = None
    grid: Grid | None = None
    layers: str | None = None
    """The hash that names its file of layers."""

    @property
    def is_mistake(self) -> bool:
        return (self.error or 0) > 0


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
    results: Iterable[Scored],
    failures: Mapping[str, str],
    trained: Collection[str] = (),
) -> list[Listed]:
    """Describe every slide of the table, by the first of the results that has it."""
    found: dict[str, dict[str, Any]] = {}
    for result in results:
        found.update(_described(result.only(lambda row: row.slide_id not in found)))
    slides = []
    for name, row in cohort.rows.items():
        facts = found.get(name) or {"role": "train" if name in trained else "unused"}
        if name in failures:
            facts = {"role": "failed", "failure": failures[name]}
        if tiled := tiles.slides.get(name):
            source = tiled.source.model_copy(update={"path": tiled.source.file.absolute()})
            facts |= {"source": source, "grid": tiled.tiling.grid}
        patient = row.patient if cohort.patients_known else ""
        label = cohort.task.name(row.target) if row.target else ""
        slides.append(
            Listed(slide_id=name, patient=patient, site=row.site or "", label=label, **facts)
        )
    return slides


def _described(result: Scored) -> Iterator[tuple[str, dict[str, Any]]]:
    task, thresholds, known = result.task, result.thresholds, result.labelled()
    misses = task.misses(known.scores, known.targets, thresholds).tolist() if known.rows else []
    errors = {
        row.slide_id: miss
        for row, miss in zip(known.rows, misses, strict=True)
        if not np.isnan(miss)
    }
    table = pd.DataFrame(result.slide_columns()).to_dict("records")
    for row, scores, call in zip(
        table, result.scores, task.calls(result.scores, thresholds), strict=True
    ):
        yield (
            row["slide_id"],
            {
                "role": result.split,
                "fold": result.fold,
                "call": call,
                "figures": task.explain(scores, thresholds),
                "output": task.shown_output(scores, thresholds),
                "error": errors.get(row["slide_id"]),
                **_scores(row, task),
            },
        )


def _scores(row: Mapping[str, Any], task: Task) -> dict[str, Any]:
    """Take the scores, and their distance from the thresholds, from a row of predictions.csv."""
    if not task.has_classes:
        (quantity,) = (name for name in QUANTITIES if name in row)
        gaps = (abs(row[quantity] - row[key]) for key in row if key.startswith("threshold"))
        return {"scores": {quantity: row[quantity]}, "margin": min(gaps, default=None)}
    scores = {name: row[f"score_{name}"] for name in task.classes}
    thresholds = {name: row[f"threshold_{name}"] for name in task.outputs}
    reached, needed = np.transpose([(scores[name], thresholds[name]) for name in task.outputs])
    if isinstance(task, Multiclass):
        margin = np.ptp(np.sort(np.log(reached.clip(1e-12) / needed))[-2:])
    else:
        margin = np.abs(logit(reached) - logit(needed)).min()
    return {"scores": scores, "thresholds": thresholds, "margin": margin}
