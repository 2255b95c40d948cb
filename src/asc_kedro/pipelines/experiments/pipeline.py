from kedro.pipeline import Node, Pipeline

from asc_kedro.pipelines import stage
from asc_kedro.pipelines.experiments.nodes import ablate, vary_budget

STUDY = ["cohort", "folds", "bags"]


def create_pipelines() -> dict[str, Pipeline]:
    ablation = Node(
        ablate, [*STUDY, "params:mil", "params:runtime"], "ablation_figure", name="ablate"
    )
    budget = Node(
        vary_budget,
        [*STUDY, "params:budget", "params:mil", "params:inc", "params:runtime"],
        "budget_figure",
        name="vary_budget",
    )
    return {"ablation": stage("ablation", [ablation]), "budget": stage("budget", [budget])}
