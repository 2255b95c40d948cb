"""Asking Ax for the next trials.

Each request builds its experiment from the trials so far and its own seed, and nothing else. So a
resumed search proposes what an unbroken one would.
"""

from collections.abc import Sequence

import pandas as pd
from ax.adapter.registry import Generators
from ax.core import (
    Arm,
    Data,
    Experiment,
    Metric,
    Objective,
    OptimizationConfig,
    ParameterType,
    RangeParameter,
    SearchSpace,
)
from ax.generation_strategy.generation_node import GenerationNode
from ax.generation_strategy.generation_strategy import GenerationStrategy
from ax.generation_strategy.generator_spec import GeneratorSpec
from botorch.acquisition import qLogExpectedImprovement
from botorch.utils.sampling import manual_seed

from asc_kedro.runtime.progress import quiet
from asc_kedro.search.records import Trial
from asc_kedro.search.settings import LEVELS

LOSS = "val_loss"
OPTIMISER = {"num_restarts": 4, "raw_samples": 256}


def propose(
    operations: Sequence[str], trials: Sequence[Trial], count: int, seed: int
) -> list[dict[str, float]]:
    """Propose untried bounds: from Sobol if there are no trials, else by expected improvement.

    Fewer than `count` come back only where few untried bounds are left.
    """
    experiment = _experiment(operations, trials)
    if trials:
        spec = GeneratorSpec(
            Generators.BOTORCH_MODULAR,
            generator_kwargs={"botorch_acqf_class": qLogExpectedImprovement},
            generator_gen_kwargs={"model_gen_options": {"optimizer_kwargs": OPTIMISER}},
        )
    else:
        spec = GeneratorSpec(Generators.SOBOL, generator_kwargs={"seed": seed})
    strategy = GenerationStrategy(nodes=[GenerationNode(name="next", generator_specs=[spec])])
    count = min(count, (LEVELS + 1) ** len(operations) - len(trials))
    with manual_seed(seed), quiet():
        arms = strategy.gen_single_trial(experiment, n=count).arms if count else []
    return [{name: arm.parameters[name] / LEVELS for name in operations} for arm in arms]


def _experiment(operations: Sequence[str], trials: Sequence[Trial]) -> Experiment:
    levels = [RangeParameter(name, ParameterType.INT, 0, LEVELS) for name in operations]
    objective = Objective(expression=f"-{LOSS}", metric_name_to_signature={LOSS: LOSS})
    experiment = Experiment(
        SearchSpace(levels),
        optimization_config=OptimizationConfig(objective),
        tracking_metrics=[Metric(LOSS)],
    )
    rows = []
    for trial in trials:
        arm = Arm({name: round(bound * LEVELS) for name, bound in trial.bounds.items()})
        added = experiment.new_trial().add_arm(arm).mark_completed(unsafe=True)
        rows.append({"trial_index": added.index, "arm_name": added.arm.name, "mean": trial.loss})
    if rows:
        table = pd.DataFrame(rows).assign(metric_name=LOSS, metric_signature=LOSS, sem=float("nan"))
        experiment.attach_data(Data(df=table))
    return experiment
