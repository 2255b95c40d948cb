from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Annotations, Cohort, Folds
from asc_kedro.evaluation.estimates import classes_table, estimate, main_figures
from asc_kedro.evaluation.pooling import levels
from asc_kedro.evaluation.scored import Scored, join, reported
from asc_kedro.evaluation.tables import metrics_table, predictions_table
from asc_kedro.runtime.files import Files
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.records import Fits


def join_labels(cohort: Cohort, folds: Folds, fits: Fits) -> list[Scored]:
    return list(join(cohort, folds, fits.fits))


def evaluate(
    results: list[Scored],
    cohort: Cohort,
    annotations: Annotations,
    folds: Folds,
    bags: Bags,
    fits: Fits,
    runtime: Runtime,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    from asc_kedro.evaluation.tile_metrics import tile_aucs
    from asc_kedro.evaluation.unlabelled import with_novelty

    predictions = with_novelty(predictions_table(results), cohort, folds, bags, runtime.artifacts)
    return predictions, metrics_table(
        results, tile_aucs(cohort, annotations, folds, bags, fits.fits)
    )


def summarise(scored: list[Scored]) -> tuple[pd.DataFrame, ...]:
    results = reported(scored)
    return *estimate(results), classes_table(results)


def plot(scored: list[Scored], intervals: pd.DataFrame) -> tuple[Figure, Figure]:
    from asc_kedro.report.figures.estimates import forest_figure
    from asc_kedro.report.figures.roc import roc_figure
    from asc_kedro.report.summary import metric_name

    aucs = main_figures(intervals)
    results = reported(scored)
    task, level = results[0].task, levels(results)[0]
    forest = forest_figure.figure(
        list(aucs["method"]), aucs, f"{metric_name(task.headline, task)} (95% CI)"
    )
    return roc_figure.figure(results, level) if task.has_classes else forest, forest


def write_report(saved_encoder: Files, model: Files, **findings: Any) -> Files:
    """The encoder and the model are inputs so that they are in the folder when it is published."""
    from asc_kedro.report.findings import Findings
    from asc_kedro.report.page import build_report

    return build_report(Findings(**findings))
