"""The named pipelines. Each includes its ancestors, which cost nothing once their work is stored."""

from kedro.pipeline import Pipeline

from asc_kedro.pipelines.backbone.pipeline import create_pipeline as backbone
from asc_kedro.pipelines.embedding.pipeline import create_pipeline as embedding
from asc_kedro.pipelines.evaluation.pipeline import create_pipeline as evaluation
from asc_kedro.pipelines.inc.pipeline import create_pipeline as inc
from asc_kedro.pipelines.mil.pipeline import create_pipeline as mil
from asc_kedro.pipelines.preprocessing.pipeline import create_pipeline as preprocessing
from asc_kedro.pipelines.search.pipeline import create_pipeline as search


def register_pipelines() -> dict[str, Pipeline]:
    stages = {
        "preprocessing": preprocessing(),
        "backbone": backbone(),
        "embedding": embedding(),
        "mil": mil(),
        "search": search(),
        "inc": inc(),
        "evaluation": evaluation(),
    }
    study = Pipeline(stages.values())
    named = {
        name: study.to_nodes(*(node.name for node in stage.nodes)) for name, stage in stages.items()
    }
    return {"__default__": study, **named}
