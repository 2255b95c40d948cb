"""Test AUCs from 40 slides, on the TCGA class tasks, beside a ridge regression on the same draws.

    python -m benchmarks.accuracy.tasks FOLDER [DRAWS] [hospitals] [reduced]

FOLDER has a table for each task. `hospitals` tests on other hospitals than those trained on, and
`reduced` projects and samples these small bags as large ones are.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from asc_kedro.bags.arrays import ArrayBag
from asc_kedro.cohort.folds import plan_folds
from asc_kedro.cohort.records import Cohort, Fold
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.table import read_table
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.mil.settings import MilSettings
from asc_kedro.model.in_memory import fit_model
from asc_kedro.model.settings import FinalSettings
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.process import claim
from asc_kedro.runtime.progress import silence
from benchmarks.accuracy.tcga import DEVELOPMENT, HELD_OUT, Slides

TRAINED = 40
REDUCED = {"width": 128, "bag_tiles": 32}


def read(folder: Path, task: str) -> tuple[Cohort, dict[str, ArrayBag]]:
    cohort = read_table(folder / f"{task}.csv", CohortSettings())
    paths = {name: row.source.features for name, row in cohort.rows.items()}
    return cohort, {
        name: ArrayBag(np.load(path).astype(np.float16)) for name, path in paths.items()
    }


def draws(cohort: Cohort, seeds: range, hospitals: bool) -> Iterator[Fold]:
    for seed in seeds:
        sided = _half_the_hospitals(cohort, seed) if hospitals else cohort
        yield plan_folds(sided, CohortSettings(train_slides=TRAINED, draws=1, seed=seed)).folds[0]


def _half_the_hospitals(cohort: Cohort, seed: int) -> Cohort:
    """Split by hospital, so that each side has about half of every class."""
    rng, rows = np.random.default_rng(seed), cohort.rows.values()
    sites, members = np.unique([row.site or "" for row in rows], return_inverse=True)
    classes = pd.get_dummies([row.target for row in rows]).to_numpy(float)
    tried = rng.random((20, len(sites))) < 0.5
    trained = tried[np.abs(tried[:, members] @ classes / classes.sum(0) - 0.5).max(1).argmin()]
    sided = {
        row.slide_id: row.model_copy(update={"split": "train" if trained[site] else "test"})
        for row, site in zip(rows, members, strict=True)
    }
    return cohort.model_copy(update={"rows": sided})


def measure(folder: Path, task: str, count: int, hospitals: bool, reduction: dict) -> pd.Series:
    (cohort, bags), plain = read(folder, task), Slides.read(folder, task)
    numbers, found = {name: number for number, name in enumerate(cohort.rows)}, []
    mil, inc = MilSettings(**reduction), IncSettings(**reduction)
    for fold in draws(cohort, range(count), hospitals):
        model = fit_model(fold, bags, mil, inc, FinalSettings(), Device())
        logits = [model.ensemble(bags[slide].tiles).slide for slide in fold.test]
        scores = {"final": fold.task.scores(np.stack(list(map(model.blend, logits)))[:, None])}
        scores |= {name: [np.mean(slide[name], 0) for slide in logits] for name in logits[0]}
        truth = [cohort.rows[slide].target for slide in fold.test]
        aucs = {name: roc_auc_score(truth, values) for name, values in scores.items()}
        train, test = (np.array([numbers[s] for s in side]) for side in (fold.train, fold.test))
        found.append(aucs | {"ridge": roc_auc_score(plain.classes[test], plain.ridge(train, test))})
    return pd.DataFrame(found).mean()


def main(folder: str, count: str = "20", *options: str) -> None:
    claim()
    reduction, rows = REDUCED if "reduced" in options else {}, {}
    with silence():
        for task in (*DEVELOPMENT, *HELD_OUT):
            rows[task] = measure(Path(folder), task, int(count), "hospitals" in options, reduction)
            print(task, rows[task].round(4).to_dict(), flush=True)
    table = pd.DataFrame(rows).T
    groups = {"development": DEVELOPMENT, "held out": HELD_OUT, "all": table.index}
    print(
        pd.DataFrame(
            {name: table.loc[list(tasks)].mean() for name, tasks in groups.items()}
        ).T.round(4)
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
