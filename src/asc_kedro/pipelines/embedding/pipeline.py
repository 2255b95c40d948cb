from kedro.pipeline import Node, Pipeline

from asc_kedro.encoders.stage import embed_slides
from asc_kedro.pipelines import stage


def create_pipeline() -> Pipeline:
    return stage(
        "embedding",
        [
            Node(
                embed_slides, ["folds", "tiles", "encoders", "params:runtime"], "bags", name="embed"
            )
        ],
    )
