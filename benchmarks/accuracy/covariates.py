"""Measure what covariates of pure noise cost, on the slides' means of real tasks.

Each table is cross-validated without them, and with a number, a category and a number with gaps.

    python -m benchmarks.accuracy.covariates FOLDER [PATIENTS] [DRAWS]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.preprocessing import scale

from asc_kedro.cohort.records import Cohort
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.table import read_table
from asc_kedro.evaluation.pooling import pool
from asc_kedro.runtime.arrays import Floats
from asc_kedro.runtime.errors import UserError
from benchmarks.accuracy.task_coverage import linear_study


def with_noise(cohort: Cohort, rng: np.random.Generator) -> Cohort:
    def noise() -> dict[str, float | str]:
        values = {"number": rng.normal(), "category": "abcd"[rng.integers(4)]}
        return values | ({"gaps": rng.exponential()} if rng.random() < 0.7 else {})

    rows = {
        name: row.model_copy(update={"covariates": noise()}) for name, row in cohort.rows.items()
    }
    return cohort.model_copy(update={"rows": rows, "covariates": ("number", "category", "gaps")})


def headline(cohort: Cohort, features: dict[str, Floats]) -> float:
    cases = pool(linear_study(cohort, features)[0], "slide")
    return cohort.task.measure(cases, calibration=False)[cohort.task.headline].value


def one_task(table: Path, patients: int, draws: int) -> pd.Series:
    whole = read_table(table, CohortSettings(task="regression" if "ploidy" in table.name else None))
    means = [np.load(str(row.source.features)).mean(0, float) for row in whole.rows.values()]
    features, found = dict(zip(whole.rows, scale(means), strict=True)), []
    for rng in map(np.random.default_rng, range(draws)):
        drawn = rng.permutation(list(whole.rows))[:patients]
        cohort = whole.model_copy(update={"rows": {name: whole.rows[name] for name in drawn}})
        try:
            found.append([headline(cohort, features), headline(with_noise(cohort, rng), features)])
        except UserError:
            continue
    without, beside = np.mean(found, axis=0)
    return pd.Series({"without": without, "with noise": beside, "cost": without - beside})


def main(folder: str, patients: str = "1000", draws: str = "3") -> None:
    tables = sorted(Path(folder).glob("*.csv"))
    found = pd.DataFrame({t.stem: one_task(t, int(patients), int(draws)) for t in tables}).T
    found.loc["mean"] = found.mean()
    print(found.to_string(float_format="{:.4f}".format))


if __name__ == "__main__":
    main(*sys.argv[1:])
