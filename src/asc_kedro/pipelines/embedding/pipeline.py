from kedro.pipeline import Node, Pipeline

from asc_kedro.pipelines import stage
from asc_kedro.pipelines.embedding.nodes import embed, embed_others

SETTINGS = ["params:augment", "params:corruption", "params:runtime"]


def create_pipeline() -> Pipeline:
    return stage(
        "embedding",
        [
            Node(embed, ["folds", "tiles", "encoders", *SETTINGS], "bags", name="embed"),
            Node(
                embed_others,
                ["folds", "tiles", "encoders", "bags", "params:backbone", *SETTINGS],
                "embedded_branches",
                name="embed_others",
            ),
        ],
    )
