"""Fitting for the experiments: one operation at a time, and smaller label budgets."""

from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.fewshot.stage import fit_inc
from asc_kedro.mil.settings import MilSettings
from asc_kedro.mil.stage import fit_mil, main_network
from asc_kedro.model.settings import FinalSettings
from asc_kedro.model.stage import fit_final
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.fitting import fit_all
from asc_kedro.scoring.records import Fits


def fit_ablation(folds: Folds, bags: Bags, settings: MilSettings, runtime: Runtime) -> Fits:
    """Train without augmentation, and with each operation alone, at full magnitude on half the steps."""
    network = main_network(settings)
    methods = [network.within("no augmentation", {})]
    methods += [network.within(name, {}, only=name) for name in bags.operations]
    work = [(fold, methods) for fold in folds.folds if fold.test]
    return fit_all(
        work, bags, settings, runtime, "Training with one operation", settings.standardise
    )


def fit_budgets(
    folds: Folds, bags: Bags, mil: MilSettings, inc: IncSettings, runtime: Runtime
) -> Fits:
    """Fit the methods that need no search, and their blend, on folds from `budget_folds`."""
    set_numbers = {fold.name: bags.folds[fold.name.rpartition("/")[0]] for fold in folds.folds}
    bags = Bags(sets=bags.sets, folds=set_numbers, operations=())
    retrieval = fit_inc(folds, bags, inc.model_copy(update={"baselines": ()}), runtime)
    parts = Fits(fits=fit_mil(folds, bags, mil, runtime).fits + retrieval.fits)
    return Fits(fits=fit_final(folds, parts, FinalSettings(), runtime).fits + parts.fits)
