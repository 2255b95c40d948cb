from kedro.pipeline import Node, Pipeline

from asc_kedro.pipelines import stage
from asc_kedro.pipelines.mil.nodes import train


def create_pipeline() -> Pipeline:
    return stage(
        "mil",
        [Node(train, ["folds", "bags", "params:mil", "params:runtime"], "mil_fits", name="train")],
    )
