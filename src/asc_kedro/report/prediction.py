"""What a prediction writes: scores and heatmaps and, given labels, an external validation."""

from collections import Counter

import numpy as np
import pandas as pd

from asc_kedro.model.novelty import FLAG_ABOVE
from asc_kedro.model.prediction import Predictions
from asc_kedro.report.heatmaps import Heatmap
from asc_kedro.report.performance import performance
from asc_kedro.report.pictures import encoded
from asc_kedro.report.predictions import Scored, metrics_table
from asc_kedro.report.render import render
from asc_kedro.report.statistics import estimate
from asc_kedro.report.tables import to_csv
from asc_kedro.runtime.digests import digest
from asc_kedro.runtime.files import Files, file_name
from asc_kedro.runtime.progress import progress
from asc_kedro.scoring.records import FINAL

SIDE = 1024


def prediction_table(predictions: Predictions) -> pd.DataFrame:
    """List every slide asked for. One that failed has a reason in place of scores."""
    scores, names = predictions.scores, list(predictions.cohort.rows)
    table = _scored(predictions).table().drop(columns=["method", "fold", "seed", "split"])
    table["novelty"] = [own.novelty for own in scores.values()]
    table["unfamiliar"] = table["novelty"] > FLAG_ABOVE
    table["seen_in_training"] = list(map(predictions.was_seen, scores))
    table = (
        pd.DataFrame({"slide_id": names}).merge(table, how="left")
        if scores
        else pd.DataFrame({"slide_id": names})
    )
    table["status"] = ["ok" if name in scores else "failed" for name in names]
    table["reason"] = [predictions.failures.get(name, "") for name in names]
    return table


def prediction_files(predictions: Predictions, table: pd.DataFrame) -> Files:
    files: Files = {"predictions.csv": to_csv(table)}
    names = _file_names(list(predictions.scores))
    with progress("Drawing heatmaps", len(names)) as advance:
        for slide, scores in predictions.scores.items():
            facts = predictions.tiles.slides.get(slide), predictions.bags[slide]
            if heatmap := Heatmap.of(*facts, scores.tiles, scores.slide):
                files[f"{names[slide]}.png"] = encoded(heatmap.canvas(SIDE).image, "PNG")
                files[f"{names[slide]}.geojson"] = heatmap.geojson(predictions.card.task)
                if top := heatmap.top_tiles():
                    files[f"top_tiles/{names[slide]}.jpg"] = encoded(top)
            advance(1)
    return files | _validation(predictions, table)


def _validation(predictions: Predictions, table: pd.DataFrame) -> Files:
    """Measure on the labelled slides that the model has never seen."""
    result = _scored(predictions).only(
        lambda row: bool(row.target) and not predictions.was_seen(row.slide_id)
    )
    if not result.rows:
        return {}
    intervals, _ = estimate([result])
    shown = performance([result], intervals)
    left_out = int(table["seen_in_training"].eq(True).sum())
    page = render(
        "validation.html",
        predictions=predictions,
        performance=shown,
        figures=shown.figures,
        left_out=left_out,
    )
    return {
        "report.html": page,
        "metrics.csv": to_csv(metrics_table([result])),
        "intervals.csv": to_csv(intervals),
        **{f"figures/{name}.svg": figure for name, figure in shown.figures.items()},
    }


def _scored(predictions: Predictions) -> Scored:
    card, rows = predictions.card, [predictions.cohort.rows[name] for name in predictions.scores]
    scores = np.reshape(
        [own.slide for own in predictions.scores.values()], (len(rows), len(card.task.outputs))
    )
    return Scored(FINAL, "external", 0, "test", rows, scores, card.task, np.array(card.thresholds))


def _file_names(slides: list[str]) -> dict[str, str]:
    """Give each id a harmless file name of its own, also where case does not count."""
    taken = Counter(file_name(slide).casefold() for slide in slides)
    return {
        s: file_name(s) + (f"-{digest(s)[:6]}" if taken[file_name(s).casefold()] > 1 else "")
        for s in slides
    }
