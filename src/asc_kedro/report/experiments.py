"""Each experiment's table and figure."""

from pathlib import Path

import pandas as pd

from asc_kedro.cohort.records import Cohort, Folds
from asc_kedro.report.figures.estimates import curve_figure, forest_figure
from asc_kedro.report.predictions import join, metrics_table
from asc_kedro.report.statistics import estimate, overall_aucs, reported
from asc_kedro.report.tables import to_csv
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.files import Files
from asc_kedro.scoring.records import Fits

NO_AUC = "The experiment needs test slides of every class, and this study has none."


def ablation_files(cohort: Cohort, folds: Folds, fits: Fits) -> Files:
    results = reported(list(join(cohort, folds, fits.fits)))
    if not results or (table := estimate(results)[0]).empty:
        raise UserError(NO_AUC)
    table = table[["method", "value", "low", "high"]].rename(columns={"method": "operation"})
    label = "Test AUC (95% CI)" + ", on synthetic slides" * cohort.synthetic
    return {
        "ablation.csv": to_csv(table),
        "ablation.svg": forest_figure(list(table["operation"]), table, label),
    }


def budget_files(cohort: Cohort, folds: Folds, fits: Fits) -> Files:
    table = metrics_table(join(cohort, folds, fits.fits)).query(
        "split == 'test' and metric == 'auc'"
    )
    if table.empty:
        raise UserError(NO_AUC)
    table = (
        table.groupby(["method", "fold"], sort=False)["value"].mean().rename("auc").reset_index()
    )
    table.insert(2, "slides", table["fold"].str.extract(r"/(\d+)-\d+$")[0].astype(int))
    label = "Labelled training slides" + " (synthetic)" * cohort.synthetic
    return {"budget.csv": to_csv(table), "budget.svg": curve_figure(table, label)}


def comparison_files(studies: list[Path], methods: list[str]) -> Files:
    """Set the AUCs of finished studies, given by their reporting folders, side by side."""
    tables = []
    for folder in studies:
        if not (folder / "intervals.csv").is_file():
            raise UserError(f"{folder} is not a finished study: it has no intervals.csv.")
        table = pd.read_csv(folder / "intervals.csv", keep_default_na=False, dtype={"site": str})
        own = overall_aucs(table).query("method in @methods")
        if own.empty:
            raise UserError(f"{folder} has no AUC of {' or '.join(methods)}.")
        tables.append(own[["method", "value", "low", "high"]].assign(study=folder.resolve().name))
    table = pd.concat(tables)[["study", "method", "value", "low", "high"]]
    names = table["study"] + ": " + table["method"] if len(methods) > 1 else table["study"]
    return {
        "comparison.csv": to_csv(table),
        "comparison.svg": forest_figure(list(names), table, "AUC (95% CI)"),
    }
