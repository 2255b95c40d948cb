"""Check the estimates and intervals of survival, regression and grades on simulated studies.

The truth is how each study's own models do on many new patients. `log_rank` counts as covered where
noise is not called significant, and `coverage` is that of the conformal intervals.

    python -m benchmarks.accuracy.task_coverage [COHORTS]
"""

import sys
from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from asc_kedro.cohort.covariates import Covariates
from asc_kedro.cohort.folds import plan_folds
from asc_kedro.cohort.records import Cohort, Fold, Row
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.evaluation.estimates import estimate, headlines
from asc_kedro.evaluation.pooling import pool
from asc_kedro.evaluation.scored import Scored, join, reported
from asc_kedro.evaluation.survival import survival_table
from asc_kedro.model.blend import fit_blend
from asc_kedro.model.clinical import check_logits
from asc_kedro.runtime.arrays import Floats
from asc_kedro.scoring.records import FINAL
from asc_kedro.slides.records import Source
from asc_kedro.stats.cases import Cases
from asc_kedro.tasks import Ordinal, Regression, Survival, Task
from benchmarks.accuracy.simulation import Model, SimulatedFit

PATIENTS, NEW_PATIENTS, WIDTH, SIGNAL = 100, 2000, 20, 0.9
TASKS = (Survival(horizon=5), Regression(), Ordinal(classes=("a", "b", "c")))


def draw(task: Task, signal: float, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Draw features and targets. Times are whole numbers, so they tie, and two in five are censored."""
    features = rng.normal(size=(count, WIDTH))
    level = signal * features[:, 0]
    if isinstance(task, Survival):
        ends, losses = rng.exponential(10 * np.exp(-level)), rng.exponential(15, count)
        return features, np.stack([np.ceil(np.minimum(ends, losses)), ends < losses], 1)
    values = (level + rng.normal(size=count))[:, None] / np.hypot(1, signal)
    return features, 1.0 * np.digitize(values, [-0.3, 0.8]) if task.classes else np.exp(values / 2)


def _fit(features: Mapping[str, Floats], fold: Fold) -> tuple[SimulatedFit, Model]:
    def rows(slides: tuple[str, ...]) -> Floats:
        return np.array([features[slide] for slide in slides])

    def weights(slides: tuple[str, ...]) -> Floats:
        return fold.task.fit_linear(rows(slides), fold.targets_of(slides))[0]

    check = {"": [np.vstack([rows(pair.check) @ weights(pair.fit) for pair in fold.pairs])]}
    blend, final = fit_blend(check, {"": 1}, fold), weights(fold.train)

    def model(new: Floats, covariates: list[Covariates] | None = None) -> Floats:
        return blend({"": [new @ final]}, covariates)

    tested = model(rows(fold.test), [fold.covariates.get(slide, {}) for slide in fold.test])
    held = (blend(check) + check_logits(fold))[:, None], tested[:, None]
    return SimulatedFit.model_construct(method=FINAL, fold=fold.name, seed=0, held=held), model


def linear_study(
    cohort: Cohort, features: Mapping[str, Floats]
) -> tuple[list[Scored], list[Model]]:
    """Run the default folds with the task's linear model as the blend's one part."""
    folds = plan_folds(cohort, CohortSettings())
    fits, models = zip(*(_fit(features, fold) for fold in folds.folds if fold.test), strict=True)
    return reported(list(join(cohort, folds, fits))), list(models)


def _truth(
    results: list[Scored], models: list[Model], features: Floats, targets: Floats
) -> dict[str, float]:
    """Measure each fold's model, with its thresholds, on a share of the new patients."""
    tested, numbers = pool(results, "slide"), np.arange(len(targets))
    folds = numbers * len(results) // len(targets)
    firsts = np.unique(tested.folds, return_index=True)[1][folds]
    cases: Cases = replace(
        tested,
        **{"cases": numbers, "patients": numbers, "folds": folds, "passes": 0 * folds},
        targets=targets,
        scores=np.vstack([model(features[folds == fold]) for fold, model in enumerate(models)]),
        **{name: getattr(tested, name)[firsts] for name in ("thresholds", "baselines", "spreads")},
    )
    return {name: metric.value for name, metric in results[0].task.measure(cases).items()}


def one_cohort(task: Task, signal: float, is_split: bool, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng([seed, int(10 * signal)])
    features, targets = draw(task, signal, PATIENTS, rng)
    rows = {
        str(index): Row(
            number=index,
            source=Source(slide_id=str(index), path=Path(f"{index}.tif")),
            patient=str(index),
            target=tuple(target),
            split=("train", "test")[index % 2] if is_split else None,
        )
        for index, target in enumerate(targets.tolist())
    }
    cohort = Cohort(name="simulated", task=task, rows=rows)
    results, models = linear_study(cohort, dict(zip(rows, features, strict=True)))
    table = headlines(estimate(results)[0]).set_index("metric")[["value", "low", "high"]]
    truth = _truth(results, models, *draw(task, signal, NEW_PATIENTS, rng))
    table["truth"] = pd.Series(truth)
    table["covered"] = 1.0 * table["truth"].between(table["low"], table["high"])
    if isinstance(task, Survival) and not signal:
        for row in survival_table(results).to_dict("records"):
            table.loc[row["test"], ["value", "covered"]] = row["value"], 1.0 * (row["p"] > 0.05)
    return table


def simulate(task: Task, signal: float, cohorts: int, is_split: bool = False) -> pd.DataFrame:
    table = pd.concat([one_cohort(task, signal, is_split, seed) for seed in range(cohorts)])
    return table.groupby(level=0, sort=False)[["covered", "value", "truth"]].mean()


def main(cohorts: str = "200") -> None:
    for task, is_split in product(TASKS, (False, True)):
        tables = {
            title: simulate(task, signal, int(cohorts), is_split)
            for title, signal in (("noise", 0), ("signal", SIGNAL))
        }
        text = pd.concat(tables, axis=1).to_string(float_format="{:.3f}".format, na_rep="")
        print(f"\n{task.kind}, {'one split' if is_split else '5 folds'}\n{text}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
