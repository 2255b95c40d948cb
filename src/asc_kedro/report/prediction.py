"""What a prediction writes: scores and heatmaps and, given labels, an external validation."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from asc_kedro.evaluation.estimates import classes_table, estimate
from asc_kedro.evaluation.patients import patients_table
from asc_kedro.evaluation.scored import Scored
from asc_kedro.evaluation.tables import metrics_table, predictions_table
from asc_kedro.model.novelty import FLAG_ABOVE
from asc_kedro.model.prediction import Predictions
from asc_kedro.report.heatmaps import Heatmap
from asc_kedro.report.performance import performance
from asc_kedro.report.pictures import encoded
from asc_kedro.report.render import render
from asc_kedro.report.summary import methods_table
from asc_kedro.report.tables import to_csv
from asc_kedro.report.views import prediction_view
from asc_kedro.runtime.arrays import Floats
from asc_kedro.runtime.digests import digest
from asc_kedro.runtime.files import Files, file_name
from asc_kedro.runtime.progress import progress
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.records import FINAL
from asc_kedro.tasks import Task
from asc_kedro.tasks.classes import Classification

SIDE = 1024


def prediction_table(predictions: Predictions) -> pd.DataFrame:
    """List every slide asked for. One that failed has a reason in place of scores."""
    scores, names = predictions.scores, list(predictions.cohort.rows)
    table = pd.DataFrame(_final(predictions).slide_columns())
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


def prediction_files(predictions: Predictions, table: pd.DataFrame, runtime: Runtime) -> Files:
    files: Files = {"predictions.csv": to_csv(table)}
    if predictions.cohort.patients_known and predictions.scores:
        files["patients.csv"] = to_csv(_patients(predictions, table))
    names = _file_names(list(predictions.scores))
    with progress("Drawing heatmaps", len(names)) as advance:
        for slide, scores in predictions.scores.items():
            facts = predictions.tiles.slides.get(slide), predictions.bags[slide]
            if heatmap := Heatmap.of(
                *facts,
                scores.tiles,
                predictions.card.task.shown_output(
                    scores.slide, np.array(predictions.card.thresholds)
                ),
            ):
                files[f"{names[slide]}.png"] = encoded(heatmap.canvas(SIDE).image, "PNG")
                files[f"{names[slide]}.geojson"] = heatmap.geojson(predictions.card.task)
                if top := heatmap.top_tiles():
                    files[f"top_tiles/{names[slide]}.jpg"] = encoded(top)
            advance(1)
    return (
        files
        | prediction_view(predictions, table, runtime).files()
        | _validation(predictions, table)
    )


def _patients(predictions: Predictions, table: pd.DataFrame) -> pd.DataFrame:
    """List every patient. One whose slides all failed has no score."""
    owners = table["slide_id"].map(
        {name: row.patient for name, row in predictions.cohort.rows.items()}
    )
    flags = (
        table[["unfamiliar", "seen_in_training"]].eq(True).groupby(owners.rename("patient")).any()
    )
    scores = patients_table([_final(predictions)]).drop(columns="split").set_index("patient")
    return scores.reindex(flags.index).join(flags).fillna({"slides": 0}).reset_index()


def _validation(predictions: Predictions, table: pd.DataFrame) -> Files:
    """Measure the model and its parts on the labelled slides that it has never seen."""
    final = _final(predictions)
    new = {row.slide_id for row in final.labelled().rows if not predictions.was_seen(row.slide_id)}
    if not new:
        return {}
    results = [
        result.only(lambda row: row.slide_id in new)
        for result in (*_parts(predictions, final), final)
    ]
    (intervals, differences), classes = estimate(results), classes_table(results)
    shown = performance(results, intervals, differences, classes)
    page = render(
        "validation.html",
        predictions=predictions,
        performance=shown,
        methods=methods_table(final.task, intervals, differences),
        figures=shown.figures,
        left_out=int(table["seen_in_training"].eq(True).sum()),
    )
    tables = {
        "metrics": metrics_table(results),
        "intervals": intervals,
        "differences": differences,
        "classes": classes,
        **shown.tables,
        "validation": predictions_table(results),
    }
    return {
        "report.html": page,
        **{f"{name}.csv": to_csv(table) for name, table in tables.items()},
        **{f"figures/{name}.svg": figure for name, figure in shown.figures.items()},
    }


def _final(predictions: Predictions) -> Scored:
    task, cohort = predictions.card.task, predictions.cohort
    scores = [scores.slide for scores in predictions.scores.values()]
    return Scored(
        method=FINAL,
        fold="external",
        seed=0,
        split="test",
        rows=[cohort.rows[name] for name in predictions.scores],
        scores=np.reshape(scores, (-1, len(task.outputs))),
        task=task,
        thresholds=np.array(predictions.card.thresholds),
        # With one fold, any baseline and spread give the same figures.
        baselines=np.full(len(task.outputs), 0.5),
        spreads=np.ones(len(task.outputs)),
        patients_known=cohort.patients_known,
    )


def _parts(predictions: Predictions, final: Scored) -> Iterator[Scored]:
    scores = np.array([scores.parts for scores in predictions.scores.values()])
    methods = [part.method for part in predictions.card.parts]
    thresholds = predictions.card.blend.thresholds
    for place, method in enumerate(methods):
        yield replace(
            final,
            method=method,
            seed=methods[:place].count(method),
            scores=scores[:, place],
            thresholds=np.array(thresholds.get(method) or _even_scores(final.task)),
        )
    for place, (method, half) in enumerate(predictions.card.halves.items()):
        scores = np.array([scores.halves[place] for scores in predictions.scores.values()])
        yield replace(final, method=method, scores=scores, thresholds=np.array(half.thresholds))


def _even_scores(task: Task) -> Floats:
    """Give the thresholds of the parts of a model in format 1, which stored none."""
    assert isinstance(task, Classification)
    return task.even_scores


def _file_names(slides: list[str]) -> dict[str, str]:
    """Give each id a harmless file name of its own, also where case does not count."""
    taken = Counter(file_name(slide).casefold() for slide in slides)
    return {
        s: file_name(s) + (f"-{digest(s)[:6]}" if taken[file_name(s).casefold()] > 1 else "")
        for s in slides
    }
