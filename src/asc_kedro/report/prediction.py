"""What a prediction writes: scores, heatmaps, a report and, given labels, an external validation."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from asc_kedro.evaluation.estimates import classes_table, estimate
from asc_kedro.evaluation.patients import patients_table
from asc_kedro.evaluation.saved import SavedScores
from asc_kedro.evaluation.scored import Scored
from asc_kedro.evaluation.tables import metrics_table, predictions_table
from asc_kedro.model.novelty import FLAG_ABOVE
from asc_kedro.model.prediction import Predictions
from asc_kedro.model.sites import SITE_CHECK
from asc_kedro.report.cases import cases
from asc_kedro.report.heatmaps import Heatmap, side_by_side
from asc_kedro.report.performance import performance
from asc_kedro.report.pictures import encoded
from asc_kedro.report.render import render
from asc_kedro.report.summary import BLEND_PHRASES, methods_table
from asc_kedro.report.tables import to_csv
from asc_kedro.report.views import View, prediction_view
from asc_kedro.runtime.arrays import Floats
from asc_kedro.runtime.digests import digest
from asc_kedro.runtime.files import Files, file_name
from asc_kedro.runtime.progress import progress
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.records import FINAL
from asc_kedro.tasks import Task
from asc_kedro.tasks.classes import Classification

SIDE, TOP_TILES = 1024, 8


def prediction_table(predictions: Predictions) -> pd.DataFrame:
    """List every slide asked for. One that failed has a reason in place of scores."""
    scores, names = predictions.scores, list(predictions.cohort.rows)
    table = pd.DataFrame(_final(predictions).slide_columns())
    table["novelty"] = [own.novelty for own in scores.values()]
    table["unfamiliar"] = table["novelty"] > FLAG_ABOVE
    table["new_site"] = pd.array(list(map(predictions.sites.verdicts.get, scores)), "boolean")
    table["seen_in_training"] = list(map(predictions.was_seen, scores))
    table = (
        pd.DataFrame({"slide_id": names}).merge(table, how="left")
        if scores
        else pd.DataFrame({"slide_id": names})
    )
    table["status"] = ["ok" if name in scores else "failed" for name in names]
    table["reason"] = list(map(predictions.reason, names))
    return table


def prediction_files(predictions: Predictions, table: pd.DataFrame, runtime: Runtime) -> Files:
    files: Files = {"predictions.csv": to_csv(table), SITE_CHECK: to_csv(predictions.sites.table)}
    if predictions.cohort.patients_known and predictions.scores:
        files["patients.csv"] = to_csv(_patients(predictions, table))
    view = prediction_view(predictions, _final(predictions), runtime)
    return files | _heatmaps(view) | view.files() | _page(predictions, view, runtime)


def _heatmaps(view: View) -> Files:
    slides = [slide for slide in view.listing.slides if slide.call]
    names = _file_names([slide.slide_id for slide in slides])
    files: Files = {}
    with progress("Drawing heatmaps", len(slides)) as advance:
        for slide in slides:
            if view.has_heatmap(slide):
                heatmap, name = Heatmap(slide, view.layers(slide)), names[slide.slide_id]
                files[f"{name}.png"] = encoded(heatmap.tint(heatmap.whole(SIDE)).image, "PNG")
                files[f"{name}.geojson"] = heatmap.geojson(view.listing.outputs)
                if tiles := heatmap.top_tiles(TOP_TILES):
                    files[f"top_tiles/{name}.jpg"] = encoded(side_by_side(tiles))
            advance(1)
    return files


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


def _page(predictions: Predictions, view: View, runtime: Runtime) -> Files:
    """Report on the slides. Measure the model and its parts on labelled ones that it has never seen."""
    final = _final(predictions)
    thresholds = zip(final.task.outputs, final.thresholds, strict=False)
    page = partial(
        render,
        "prediction.html",
        predictions=predictions,
        cases=cases(view, [slide for slide in view.listing.slides if slide.call], runtime),
        thresholds={name: f"{value:.3f}" for name, value in thresholds},
    )
    new = {row.slide_id for row in final.labelled().rows if not predictions.was_seen(row.slide_id)}
    if not new:
        return {"report.html": page(performance=None)}
    results = [
        result.only(lambda row: row.slide_id in new)
        for result in (*_parts(predictions, final), final)
    ]
    (intervals, differences), classes = estimate(results), classes_table(results)
    shown = performance(results, intervals, differences, classes)
    methods = methods_table(final.task, intervals, differences)
    phrases = {part.method: part.phrase for part in predictions.card.parts} | BLEND_PHRASES
    tables = {
        "metrics": metrics_table(results),
        "intervals": intervals,
        "differences": differences,
        "classes": classes,
        **shown.tables,
        "validation": predictions_table(results),
    }
    return {
        "report.html": page(
            performance=shown, methods=methods, phrases=phrases, figures=shown.figures
        ),
        **{f"{name}.csv": to_csv(table) for name, table in tables.items()},
        **{f"figures/{name}.svg": figure for name, figure in shown.figures.items()},
        **SavedScores.of(results).files(),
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
