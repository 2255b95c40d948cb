from kedro.pipeline import Node, Pipeline

from asc_kedro.pipelines import stage
from asc_kedro.pipelines.embedding.nodes import embed


def create_pipeline() -> Pipeline:
    return stage(
        "embedding",
        [
            Node(
                embed,
                [
                    "folds",
                    "tiles",
                    "encoders",
                    "params:augment",
                    "params:corruption",
                    "params:runtime",
                ],
                "bags",
                name="embed",
            )
        ],
    )
