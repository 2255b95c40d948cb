import pandas as pd

from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.mil.settings import MilSettings
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.records import Fits


def predict_views(
    folds: Folds, bags: Bags, settings: MilSettings, runtime: Runtime
) -> pd.DataFrame:
    from asc_kedro.space.stage import learn_spaces

    spaces = learn_spaces(folds.folds, bags, settings, runtime) if bags.operations else []
    rows = [
        (stored.fold.name, operation, share)
        for stored in spaces
        if (view_map := stored.data.space.view_map)
        for operation, share in zip(bags.operations, view_map.explained.tolist(), strict=True)
    ]
    return pd.DataFrame(rows, columns=["fold", "operation", "explained"])


def train(folds: Folds, bags: Bags, settings: MilSettings, runtime: Runtime) -> Fits:
    from asc_kedro.mil.stage import fit_mil

    return fit_mil(folds, bags, settings, runtime)
