from kedro.pipeline import Node, Pipeline

from asc_kedro.pipelines import stage
from asc_kedro.pipelines.final.nodes import blend, save
from asc_kedro.scoring.records import gather

MODEL = ["params:study", "folds", "tiles", "encoders", "bags", "parts", "final_fits"]


def create_pipeline() -> Pipeline:
    return stage(
        "final",
        [
            Node(gather, ["mil_fits", "search_fits", "inc_fits"], "parts", name="gather"),
            Node(
                blend,
                ["folds", "parts", "params:final", "params:runtime"],
                "final_fits",
                name="blend",
            ),
            Node(
                save,
                [*MODEL, "params:tiles", "params:runtime", "params:cohort"],
                "model",
                name="save",
            ),
        ],
    )
