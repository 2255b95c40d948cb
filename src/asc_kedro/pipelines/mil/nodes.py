from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.mil.settings import MilSettings
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.records import Fits


def train(folds: Folds, bags: Bags, settings: MilSettings, runtime: Runtime) -> Fits:
    from asc_kedro.mil.stage import fit_mil

    return fit_mil(folds, bags, settings, runtime)
