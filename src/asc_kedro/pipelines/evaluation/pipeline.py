from kedro.pipeline import Node, Pipeline

from asc_kedro.pipelines import stage
from asc_kedro.pipelines.evaluation.nodes import (
    evaluate,
    join_labels,
    plot,
    summarise,
    write_report,
)
from asc_kedro.scoring.records import gather

FINDINGS = [
    *("cohort", "tiles", "annotations", "cautions", "folds", "encoders", "saved_encoder"),
    *("consistency", "consistency_table", "views", "bags", "searches", "trials", "gallery_curve"),
    *("retrievals", "model", "fits", "predictions", "metrics", "intervals", "differences"),
    *("classes", "scored", "branches"),
]
SETTINGS = {
    "study": "params:study",
    "tile_settings": "params:tiles",
    **{
        f"{name}_settings": f"params:{name}"
        for name in ("mil", "backbone", "augment", "search", "final")
    },
    "runtime": "params:runtime",
}


def create_pipeline() -> Pipeline:
    return stage(
        "evaluation",
        [
            Node(gather, ["parts", "final_fits"], "fits", name="gather"),
            Node(join_labels, ["cohort", "folds", "fits"], "scored", name="join_labels"),
            Node(
                evaluate,
                ["scored", "cohort", "annotations", "folds", "bags", "fits", "params:runtime"],
                ["predictions", "metrics"],
                name="evaluate",
            ),
            Node(
                summarise,
                "scored",
                ["intervals", "differences", "classes"],
                name="summarise",
            ),
            Node(
                plot,
                ["scored", "intervals"],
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
