from kedro.pipeline import Node, Pipeline

from asc_kedro.pipelines import stage
from asc_kedro.pipelines.final.nodes import blend, fit_others, save
from asc_kedro.scoring.records import gather

MODEL = ["params:study", "folds", "tiles", "encoders", "bags", "parts", "final_fits"]
SETTINGS = [f"params:{name}" for name in ("mil", "search", "inc", "final", "runtime")]


def create_pipeline() -> Pipeline:
    return stage(
        "final",
        [
            Node(gather, ["mil_fits", "search_fits", "inc_fits"], "first_parts", name="gather"),
            Node(
                fit_others,
                ["folds", "embedded_branches", "first_parts", "searches", *SETTINGS],
                ["parts", "branches"],
                name="fit_others",
            ),
            Node(
                blend,
                ["folds", "parts", "branches", "params:final", "params:runtime"],
                "final_fits",
                name="blend",
            ),
            Node(
                save,
                [*MODEL, "params:tiles", "params:runtime", "params:cohort", "branches"],
                "model",
                name="save",
            ),
        ],
    )
