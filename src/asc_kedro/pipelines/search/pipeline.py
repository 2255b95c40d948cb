from kedro.pipeline import Node, Pipeline

from asc_kedro.pipelines import stage
from asc_kedro.pipelines.search.nodes import plot_search, retrain_winner, search
from asc_kedro.report.tables import trials_table


def create_pipeline() -> Pipeline:
    return stage(
        "search",
        [
            Node(
                search,
                ["folds", "bags", "params:mil", "params:search", "params:runtime"],
                "searches",
                name="search",
            ),
            Node(trials_table, "searches", "trials", name="list_trials"),
            Node(plot_search, ["searches", "folds"], "search_plot", name="plot_search"),
            Node(
                retrain_winner,
                ["searches", "folds", "bags", "params:mil", "params:search", "params:runtime"],
                ["search_fits", "selections"],
                name="retrain_winner",
            ),
        ],
    )
