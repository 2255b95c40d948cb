from kedro.pipeline import Node, Pipeline

from asc_kedro.pipelines import stage
from asc_kedro.pipelines.prediction.nodes import predict


def create_pipeline() -> Pipeline:
    return stage(
        "prediction",
        [
            Node(
                predict,
                ["params:predict", "params:cohort", "params:runtime"],
                ["new_scores", "heatmaps"],
                name="predict",
            )
        ],
    )
