from kedro.pipeline import Node, Pipeline

from asc_kedro.pipelines import stage
from asc_kedro.pipelines.inc.nodes import retrieve, show_examples, vary_gallery

SETTINGS = ["params:inc", "params:runtime"]


def create_pipeline() -> Pipeline:
    return stage(
        "inc",
        [
            Node(retrieve, ["folds", "bags", *SETTINGS], "inc_fits", name="retrieve"),
            Node(vary_gallery, ["folds", "bags", *SETTINGS], "gallery_curve", name="vary_gallery"),
            Node(
                show_examples,
                ["inc_fits", "folds", "bags", "tiles", *SETTINGS],
                "retrievals",
                name="show_examples",
            ),
        ],
    )
