from kedro.pipeline import Node, Pipeline

from asc_kedro.pipelines import stage
from asc_kedro.pipelines.evaluation.nodes import evaluate, plot, summarise, write_report
from asc_kedro.scoring.records import gather

FINDINGS = [
    *("cohort", "tiles", "annotations", "cautions", "folds", "encoders", "saved_encoder"),
    *("consistency", "consistency_table", "bags", "searches", "trials", "gallery_curve"),
    *("retrievals", "model", "fits", "predictions", "metrics", "intervals", "differences"),
    "classes",
]
SETTINGS = {"study": "params:study", "tile_settings": "params:tiles", "mil_settings": "params:mil"}


def create_pipeline() -> Pipeline:
    return stage(
        "evaluation",
        [
            Node(gather, ["parts", "final_fits"], "fits", name="gather"),
            Node(
                evaluate,
                ["cohort", "annotations", "folds", "bags", "fits"],
                ["predictions", "metrics"],
                name="evaluate",
            ),
            Node(
                summarise,
                ["cohort", "folds", "fits"],
                ["intervals", "differences", "classes"],
                name="summarise",
            ),
            Node(
                plot,
                ["cohort", "folds", "fits", "intervals"],
                ["roc_plot", "auc_plot"],
                name="plot",
            ),
            Node(
                write_report,
                SETTINGS | {name: name for name in FINDINGS},
                "report",
                name="write_report",
            ),
        ],
    )
