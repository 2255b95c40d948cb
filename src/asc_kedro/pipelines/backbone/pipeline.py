from kedro.pipeline import Node, Pipeline

from asc_kedro.encoders.stage import prepare_encoders
from asc_kedro.pipelines import stage


def create_pipeline() -> Pipeline:
    return stage(
        "backbone",
        [
            Node(
                prepare_encoders,
                ["folds", "params:backbone", "params:augment", "params:runtime"],
                "encoders",
                name="prepare_encoders",
            ),
        ],
    )
