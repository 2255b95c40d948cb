"""The study's report: one self-contained page, beside its tables and figures."""

from dataclasses import dataclass

import pandas as pd

from asc_kedro.cohort.records import Cohort, Folds
from asc_kedro.encoders.records import PICTURES, Consistency
from asc_kedro.report.figures.consistency import measures_figure, operations_figure, paths_figure
from asc_kedro.report.figures.roc import roc_figure
from asc_kedro.report.figures.search import search_figure
from asc_kedro.report.predictions import join
from asc_kedro.report.render import render
from asc_kedro.report.summary import methods_table, reported_split
from asc_kedro.report.tables import folds_table, to_csv
from asc_kedro.runtime.arrays import read_arrays
from asc_kedro.runtime.files import Files
from asc_kedro.scoring.records import Fits
from asc_kedro.search.records import Searches


@dataclass(frozen=True)
class Findings:
    """All that a study found."""

    study: str
    cohort: Cohort
    folds: Folds
    slides: pd.DataFrame
    consistency: Consistency
    consistency_table: pd.DataFrame
    searches: Searches
    trials: pd.DataFrame
    fits: Fits
    predictions: pd.DataFrame
    metrics: pd.DataFrame


def build_report(findings: Findings) -> Files:
    """Return the reporting folder's files by their paths."""
    split = reported_split(findings.metrics)
    joined = join(findings.cohort, findings.folds, findings.fits.fits)
    results = [result for result in joined if result.split == split]
    undefined = sorted(
        {each.fold for each in results if pd.isna(each.measure().get("auc", [None])[0])}
    )
    figures = {"roc": roc_figure(results)}
    if findings.searches.folds:
        figures["search"] = search_figure(findings.searches, findings.folds.shipped.name)
    if pictures := findings.consistency.pictures:
        measures, arrays = (
            list(findings.consistency.folds.values()),
            read_arrays(pictures.folder / PICTURES),
        )
        operations = list(measures[0].error)
        figures["operations"] = operations_figure(operations, arrays["samples"])
        figures["consistency"] = measures_figure(measures)
        figures["paths"] = paths_figure(operations, arrays["paths"])
    page = render(
        "report.html",
        findings=findings,
        split=split,
        undefined=undefined,
        methods=methods_table(findings.metrics, split),
        failed=findings.slides[findings.slides["status"] == "failed"].to_dict("records"),
        figures=figures,
    )
    tables = {
        "slides": findings.slides,
        "folds": folds_table(findings.cohort, findings.folds),
        "trials": findings.trials,
        "consistency": findings.consistency_table,
        "predictions": findings.predictions,
        "metrics": findings.metrics,
    }
    return {
        "report.html": page,
        **{f"{name}.csv": to_csv(table) for name, table in tables.items()},
        **{f"figures/{name}.svg": figure for name, figure in figures.items()},
    }
