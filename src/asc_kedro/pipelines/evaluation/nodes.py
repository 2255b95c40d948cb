from typing import Any

import pandas as pd

from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Annotations, Cohort, Folds
from asc_kedro.report.pooling import levels
from asc_kedro.report.predictions import join, metrics_table, predictions_table
from asc_kedro.report.statistics import classes_table, estimate, overall_aucs, reported
from asc_kedro.runtime.files import Files
from asc_kedro.scoring.records import Fits


def evaluate(
    cohort: Cohort, annotations: Annotations, folds: Folds, bags: Bags, fits: Fits
) -> tuple[pd.DataFrame, pd.DataFrame]:
    from asc_kedro.report.tile_metrics import tile_aucs

    results = list(join(cohort, folds, fits.fits))
    return predictions_table(results), metrics_table(
        results, tile_aucs(cohort, annotations, folds, bags, fits.fits)
    )


def summarise(cohort: Cohort, folds: Folds, fits: Fits) -> tuple[pd.DataFrame, ...]:
    results = reported(list(join(cohort, folds, fits.fits)))
    return *estimate(results), classes_table(results)


def plot(cohort: Cohort, folds: Folds, fits: Fits, intervals: pd.DataFrame) -> tuple[bytes, bytes]:
    from asc_kedro.report.figures.estimates import forest_figure
    from asc_kedro.report.figures.roc import roc_figure

    aucs = overall_aucs(intervals)
    results = reported(list(join(cohort, folds, fits.fits)))
    curves = roc_figure.png(results, levels(results)[0])
    return curves, forest_figure.png(list(aucs["method"]), aucs, "AUC (95% CI)")


def write_report(saved_encoder: Files, model: Files, **findings: Any) -> Files:
    """The encoder and the model are inputs so that they are in the folder when it is published."""
    from asc_kedro.report.findings import Findings
    from asc_kedro.report.page import build_report

    return build_report(Findings(**findings))
