"""Compare suggested slides with random ones, and see what choosing does to cross-validation.

Each draw sets a third of a task's patients aside for testing, and chooses among the rest.

    python -m benchmarks.accuracy.suggest FOLDER [SLIDES] [DRAWS]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from asc_kedro.model.novelty import directions
from asc_kedro.runtime.arrays import Floats, Integers
from asc_kedro.stats.metrics import auc
from asc_kedro.suggest.choice import choose
from benchmarks.accuracy.tcga import DEVELOPMENT, HELD_OUT, Slides

RANDOM_SETS, FOLDS = 5, 5


def mean_auc(classes: Floats, scores: Floats) -> float:
    """Average over the classes that are present and absent."""
    columns = zip(classes.T > 0, scores.T, strict=True)
    aucs = [auc(truth, score) for truth, score in columns if 0 < truth.sum() < len(truth)]
    return float(np.mean(aucs)) if aucs else np.nan


def cross_validated(slides: Slides, rows: Integers, rng: np.random.Generator) -> float:
    shuffled = rng.permutation(rows)
    by_class = shuffled[slides.classes[shuffled].argmax(1).argsort(kind="stable")]
    folds = [by_class[start::FOLDS] for start in range(FOLDS)]
    aucs = [mean_auc(slides.classes[t], slides.ridge(np.setdiff1d(rows, t), t)) for t in folds]
    return float(pd.Series(aucs).mean())


def one_draw(slides: Slides, count: int, seed: int) -> dict[str, float]:
    rng = np.random.default_rng([1, seed])
    test, pool = np.split(rng.permutation(len(slides.means)), [len(slides.means) // 3])
    patients, labelled = np.arange(len(pool)), np.zeros(len(pool), bool)
    chosen = choose(directions(slides.means[pool]), slides.tiles[pool], patients, labelled, count)
    sets = {
        "random": [rng.choice(pool, count, replace=False) for _ in range(RANDOM_SETS)],
        "suggested": [pool[[choice.row for choice in chosen]]],
    }
    figures = {}
    for name, trains in sets.items():
        tested = np.mean([mean_auc(slides.classes[test], slides.ridge(t, test)) for t in trains])
        estimated = pd.Series([cross_validated(slides, train, rng) for train in trains]).mean()
        figures |= {name: float(tested), f"{name}: CV - test": estimated - tested}
    return figures | {"gain": figures["suggested"] - figures["random"]}


def main(folder: str, count: str = "40", draws: str = "100") -> None:
    tables = {}
    for task in DEVELOPMENT + HELD_OUT:
        slides = Slides.read(Path(folder), task)
        tables[task] = pd.DataFrame(one_draw(slides, int(count), s) for s in range(int(draws)))
    groups = {"development": DEVELOPMENT, "held out": HELD_OUT, "all": DEVELOPMENT + HELD_OUT}
    for name, tasks in groups.items():
        tables[name] = pd.concat([tables[task] for task in tasks]).groupby(level=0).mean()
    rows = {name: [*table.mean(), table["gain"].sem()] for name, table in tables.items()}
    summary = pd.DataFrame(rows, [*tables["all"], "its standard error"]).T
    print(summary.to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main(*sys.argv[1:])
