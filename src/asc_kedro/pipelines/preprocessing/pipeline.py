from kedro.pipeline import Node, Pipeline

from asc_kedro.pipelines import stage
from asc_kedro.pipelines.preprocessing.nodes import make_folds, read_cohort, tile
from asc_kedro.report.tables import slides_table


def create_pipeline() -> Pipeline:
    return stage(
        "preprocessing",
        [
            Node(read_cohort, ["params:cohort", "params:runtime"], "cohort", name="read_cohort"),
            Node(tile, ["cohort", "params:tiles", "params:runtime"], "tiles", name="tile"),
            Node(slides_table, ["cohort", "tiles"], "slides", name="list_slides"),
            Node(
                make_folds,
                ["cohort", "tiles", "slides", "params:cohort"],
                "folds",
                name="make_folds",
            ),
        ],
    )
