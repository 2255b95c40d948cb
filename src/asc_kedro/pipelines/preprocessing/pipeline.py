from kedro.pipeline import Node, Pipeline

from asc_kedro.pipelines import stage
from asc_kedro.pipelines.preprocessing.nodes import (
    annotate,
    forecast_work,
    inspect,
    make_folds,
    read_cohort,
    tile,
)
from asc_kedro.report.tables import slides_table

LATER = [f"params:{name}" for name in ("backbone", "augment", "mil", "search", "inc", "runtime")]


def create_pipeline() -> Pipeline:
    return stage(
        "preprocessing",
        [
            Node(
                read_cohort,
                ["params:cohort", "params:mil", "params:final", "params:runtime"],
                "cohort",
                name="read_cohort",
            ),
            Node(tile, ["cohort", "params:tiles", "params:runtime"], "tiles", name="tile"),
            Node(slides_table, ["cohort", "tiles"], "slides", name="list_slides"),
            Node(
                annotate,
                ["cohort", "tiles", "slides", "params:annotations", "params:runtime"],
                "annotations",
                name="annotate",
            ),
            Node(
                inspect,
                ["cohort", "tiles", "annotations", "params:runtime"],
                ["cautions", "contact_sheet"],
                name="inspect",
            ),
            Node(
                make_folds,
                [
                    "cohort",
                    "tiles",
                    "annotations",
                    "contact_sheet",
                    "params:cohort",
                    "params:runtime",
                ],
                "folds",
                name="make_folds",
            ),
            Node(forecast_work, ["folds", "tiles", *LATER], "forecast", name="forecast"),
        ],
    )
