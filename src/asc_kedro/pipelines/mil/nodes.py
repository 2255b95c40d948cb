import pandas as pd

from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.mil.settings import MilSettings
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.records import Fits


def predict_views(
    folds: Folds, bags: Bags, settings: MilSettings, runtime: Runtime
) -> pd.DataFrame:
    from asc_kedro.space.stage import fit_view_maps

    rows = [
        (fold, operation, share)
        for fold, found in fit_view_maps(folds.folds, bags, settings, runtime).items()
        for operation, share in zip(bags.operations, found.explained.tolist(), strict=True)
    ]
    return pd.DataFrame(rows, columns=["fold", "operation", "explained"])


def train(folds: Folds, bags: Bags, settings: MilSettings, runtime: Runtime) -> Fits:
    from asc_kedro.mil.stage import fit_mil

    return fit_mil(folds, bags, settings, runtime)
