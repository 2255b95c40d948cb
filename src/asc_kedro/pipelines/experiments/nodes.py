from asc_kedro.bags.records import Bags
from asc_kedro.cohort.folds import budget_folds
from asc_kedro.cohort.records import Cohort, Folds
from asc_kedro.cohort.settings import BudgetSettings
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.mil.settings import MilSettings
from asc_kedro.runtime.files import Files
from asc_kedro.runtime.runner import Runtime
from asc_kedro.search.records import require_views


def ablate(cohort: Cohort, folds: Folds, bags: Bags, mil: MilSettings, runtime: Runtime) -> Files:
    from asc_kedro.model.experiments import fit_ablation
    from asc_kedro.report.experiments import ablation_files

    require_views(bags)
    return ablation_files(cohort, folds, fit_ablation(folds, bags, mil, runtime))


def vary_budget(
    cohort: Cohort,
    folds: Folds,
    bags: Bags,
    budget: BudgetSettings,
    mil: MilSettings,
    inc: IncSettings,
    runtime: Runtime,
) -> Files:
    from asc_kedro.model.experiments import fit_budgets
    from asc_kedro.report.experiments import budget_files

    smaller = budget_folds(cohort, folds, budget)
    return budget_files(cohort, smaller, fit_budgets(smaller, bags, mil, inc, runtime))
