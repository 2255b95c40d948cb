from kedro.pipeline import Node, Pipeline

from asc_kedro.pipelines import stage
from asc_kedro.pipelines.preprocessing.nodes import tile
from asc_kedro.pipelines.suggest.nodes import choose
from asc_kedro.suggest.candidates import read_candidates

SETTINGS = [f"params:{name}" for name in ("suggest", "backbone", "cohort", "runtime")]


def create_pipeline() -> Pipeline:
    return stage(
        "suggest",
        [
            Node(read_candidates, "params:cohort", "candidates", name="read_candidates"),
            Node(
                tile,
                ["candidates", "params:tiles", "params:runtime"],
                "candidate_tiles",
                name="tile",
            ),
            Node(choose, ["candidates", "candidate_tiles", *SETTINGS], "to_label", name="choose"),
        ],
    )
