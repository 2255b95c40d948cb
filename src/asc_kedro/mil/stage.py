"""Fitting the methods that need neither a search nor a gallery, on every fold."""

from collections.abc import Sequence

from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.methods.method import Method
from asc_kedro.methods.registry import method_named
from asc_kedro.mil.method import Mil
from asc_kedro.mil.settings import INTERPOLATED, LINEAR, MilSettings
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.fitting import fit_all
from asc_kedro.scoring.records import Fits


def fit_mil(folds: Folds, bags: Bags, settings: MilSettings, runtime: Runtime) -> Fits:
    """Fit the linear methods, the main network with all bounds at 0 and at 1, and the other networks."""
    work = [(fold, mil_methods(settings, bags.operations)) for fold in folds.folds]
    return fit_all(work, bags, settings, runtime, "Training classifiers", settings.standardise)


def main_network(settings: MilSettings) -> Mil:
    method = method_named(settings.model, settings)
    if not isinstance(method, Mil):
        raise UserError(f"mil.model must be a network. List {settings.model} under mil.others.")
    return method


def mil_methods(settings: MilSettings, operations: Sequence[str] = ()) -> list[Method]:
    main = main_network(settings)
    full = main.within(main.name + INTERPOLATED, dict.fromkeys(operations, 1.0))
    return [
        *(method_named(kind, settings) for kind in LINEAR),
        *([main, full] if operations else [main]),
        *(method_named(kind, settings) for kind in settings.networks[1:]),
    ]
