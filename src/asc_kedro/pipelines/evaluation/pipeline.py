from kedro.pipeline import Node, Pipeline

from asc_kedro.pipelines import stage
from asc_kedro.pipelines.evaluation.nodes import evaluate, gather, write_report

FINDINGS = [
    "cohort",
    "folds",
    "slides",
    "consistency",
    "consistency_table",
    "saved_encoder",
    "searches",
    "trials",
    "fits",
    "predictions",
    "metrics",
]


def create_pipeline() -> Pipeline:
    return stage(
        "evaluation",
        [
            Node(gather, ["mil_fits", "search_fits", "inc_fits"], "fits", name="gather"),
            Node(
                evaluate, ["cohort", "folds", "fits"], ["predictions", "metrics"], name="evaluate"
            ),
            Node(
                write_report,
                {"study": "params:study", **{name: name for name in FINDINGS}},
                "report",
                name="write_report",
            ),
        ],
    )
