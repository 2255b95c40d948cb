from kedro.pipeline import Node, Pipeline

from asc_kedro.pipelines import stage
from asc_kedro.pipelines.backbone.nodes import measure, save, train
from asc_kedro.report.tables import consistency_table


def create_pipeline() -> Pipeline:
    return stage(
        "backbone",
        [
            Node(
                train,
                [
                    "folds",
                    "tiles",
                    "params:backbone",
                    "params:augment",
                    "params:runtime",
                    "forecast",
                ],
                "encoders",
                name="train",
            ),
            Node(
                measure,
                ["folds", "tiles", "encoders", "params:backbone", "params:runtime"],
                "consistency",
                name="measure",
            ),
            Node(consistency_table, "consistency", "consistency_table", name="list_consistency"),
            Node(
                save, ["folds", "tiles", "encoders", "params:runtime"], "saved_encoder", name="save"
            ),
        ],
    )
