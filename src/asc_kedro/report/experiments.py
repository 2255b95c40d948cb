"""Each experiment's table and figure."""

from collections import defaultdict

from asc_kedro.cohort.records import Cohort, Fold, Folds
from asc_kedro.evaluation.estimates import learning_curve, tested_figures
from asc_kedro.evaluation.scored import join
from asc_kedro.report.figures.estimates import curve_figure, forest_figure
from asc_kedro.report.tables import to_csv
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.files import Files
from asc_kedro.scoring.records import Fits
from asc_kedro.tasks import Task

UNMEASURED = "The experiment needs test slides that differ in label, and this study has none."


def ablation_files(cohort: Cohort, folds: Folds, fits: Fits) -> Files:
    if (table := tested_figures(join(cohort, folds, fits.fits))).empty:
        raise UserError(UNMEASURED)
    table = table[["method", "value", "low", "high"]].rename(columns={"method": "operation"})
    label = _axis(cohort.task) + ", on synthetic slides" * cohort.synthetic
    return {
        "ablation.csv": to_csv(table),
        "ablation.svg": forest_figure(list(table["operation"]), table, label),
    }


def budget_files(cohort: Cohort, folds: Folds, fits: Fits) -> Files:
    budgets: dict[int, dict[str, Fold]] = defaultdict(dict)
    for fold in folds.folds:
        budgets[int(fold.name.rpartition("/")[2].partition("-")[0])][fold.name] = fold
    results = {
        slides: join(
            cohort,
            folds.model_copy(update={"folds": tuple(drawn.values())}),
            [fit for fit in fits.fits if fit.fold in drawn],
        )
        for slides, drawn in budgets.items()
    }
    if (table := learning_curve(results, cohort.task.headline)).empty:
        raise UserError(UNMEASURED)
    label = "Labelled training slides" + " (synthetic)" * cohort.synthetic
    return {
        "budget.csv": to_csv(table),
        "budget.svg": curve_figure(table, label, _axis(cohort.task)),
    }


def _axis(task: Task) -> str:
    return f"Test {task.metrics[task.headline].name} (95% CI)"
