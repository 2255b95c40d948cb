from kedro.pipeline import Node, Pipeline

from asc_kedro.pipelines import stage
from asc_kedro.pipelines.mil.nodes import predict_views, train

INPUTS = ["folds", "bags", "params:mil", "params:runtime"]


def create_pipeline() -> Pipeline:
    return stage(
        "mil",
        [
            Node(predict_views, INPUTS, "views", name="predict_views"),
            Node(train, INPUTS, "mil_fits", name="train"),
        ],
    )
