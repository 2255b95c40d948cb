"""The named pipelines. Each includes its ancestors, which cost nothing once their work is stored."""

from kedro.pipeline import Node, Pipeline

from asc_kedro.encoders.records import require_encoder
from asc_kedro.pipelines import stage
from asc_kedro.pipelines.backbone.pipeline import create_pipeline as backbone
from asc_kedro.pipelines.embedding.pipeline import create_pipeline as embedding
from asc_kedro.pipelines.evaluation.pipeline import create_pipeline as evaluation
from asc_kedro.pipelines.experiments.pipeline import create_pipelines as experiments
from asc_kedro.pipelines.final.pipeline import create_pipeline as final
from asc_kedro.pipelines.inc.pipeline import create_pipeline as inc
from asc_kedro.pipelines.mil.pipeline import create_pipeline as mil
from asc_kedro.pipelines.prediction.pipeline import create_pipeline as prediction
from asc_kedro.pipelines.preprocessing.pipeline import create_pipeline as preprocessing
from asc_kedro.pipelines.search.pipeline import create_pipeline as search
from asc_kedro.pipelines.suggest.pipeline import create_pipeline as suggest
from asc_kedro.search.records import require_views


def register_pipelines() -> dict[str, Pipeline]:
    stages = {
        "preprocessing": preprocessing(),
        "backbone": backbone(),
        "embedding": embedding(),
        "mil": mil(),
        "search": search(),
        "inc": inc(),
        "final": final(),
        "evaluation": evaluation(),
    }
    study = Pipeline(stages.values())
    # A whole study leaves out what cannot apply to its cohort. Asked for by name, that is an error.
    stages["backbone"] += stage(
        "backbone", [Node(require_encoder, "encoders", None, name="require")]
    )
    stages["search"] += stage("search", [Node(require_views, "bags", None, name="require")])
    named = {
        name: (study + own).to_nodes(*(node.name for node in own.nodes))
        for name, own in (stages | experiments()).items()
    }
    return {"__default__": study, **named, "prediction": prediction(), "suggest": suggest()}
