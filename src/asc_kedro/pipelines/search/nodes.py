from matplotlib.figure import Figure

from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.mil.settings import MilSettings
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.records import Fits
from asc_kedro.search.records import Searches, Selection
from asc_kedro.search.settings import SearchSettings


def search(
    folds: Folds, bags: Bags, mil: MilSettings, settings: SearchSettings, runtime: Runtime
) -> Searches:
    from asc_kedro.search.stage import search_folds

    return search_folds(folds, bags, mil, settings, runtime)


def plot_search(searches: Searches, folds: Folds) -> Figure:
    from asc_kedro.report.figures.search import search_figure

    return search_figure.figure(searches, folds.shipped.name)


def retrain_winner(
    searches: Searches,
    folds: Folds,
    bags: Bags,
    mil: MilSettings,
    settings: SearchSettings,
    runtime: Runtime,
) -> tuple[Fits, dict[str, Selection]]:
    from asc_kedro.search.stage import retrain

    return retrain(searches, folds, bags, mil, settings, runtime)
