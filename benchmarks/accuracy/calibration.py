"""Check the final model's probabilities and calls on real tasks, from 40 training slides.

Half of the draws are tested on other hospitals than those trained on.

    python -m benchmarks.accuracy.calibration FOLDER [DRAWS] [TASK ...]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import train_test_split

from asc_kedro.api import SlideClassifier
from asc_kedro.stats.calibration import calibration_intercept, calibration_slope, logit
from benchmarks.accuracy.tcga import DEVELOPMENT, HELD_OUT

SLIDES = 40
BINARY = [task for task in DEVELOPMENT + HELD_OUT if task != "thyroid-variant"]


def sides(table: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Odd seeds train at some of the hospitals, which have half of the patients."""
    rng, pool = np.random.default_rng(seed), table
    if seed % 2:
        sizes = table["site"].value_counts().sample(frac=1, random_state=rng)
        pool = table[table["site"].isin(sizes.index[sizes.cumsum() - sizes < len(table) / 2])]
    train = train_test_split(pool, train_size=SLIDES, stratify=pool["truth"], random_state=seed)[0]
    return train, table.drop((pool if seed % 2 else train).index)


def one_draw(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    train, test = sides(table, seed)
    model = SlideClassifier().fit(list(train["bag"]), train["truth"])
    logits, cut = logit(model.predict_proba(list(test["bag"]))[:, 1]), model.model_.thresholds
    return test[["truth"]].assign(
        draw=seed,
        hospitals=("same", "other")[seed % 2],
        logit=logits,
        evidence=logits - logit(np.array(cut)),
    )


def figures(rows: pd.DataFrame) -> pd.Series:
    truth, evidence = rows["truth"].to_numpy(), rows["evidence"].to_numpy()
    return pd.Series(
        {
            "auc": roc_auc_score(truth, evidence),
            "called": (evidence >= 0).mean(),
            "accuracy": ((evidence >= 0) == truth).mean(),
            "balanced": balanced_accuracy_score(truth, evidence >= 0),
            "slope": calibration_slope(truth, evidence)[0],
            "intercept": calibration_intercept(truth, rows["logit"].to_numpy())[0],
        }
    )


def main(folder: str, draws: str = "4", *tasks: str) -> None:
    tables = []
    for task in tasks or BINARY:
        table = pd.read_csv(Path(folder, f"{task}.csv"))
        table["truth"] = table["label"] == table["label"].value_counts().idxmin()
        table["bag"] = [np.load(Path(folder, path)) for path in table["path"]]
        tables += [one_draw(table, seed).assign(task=task) for seed in range(int(draws))]
    by_draw = pd.concat(tables).groupby(["hospitals", "task", "draw"]).apply(figures)
    summary = by_draw.groupby("hospitals").describe().stack(level=1)
    for shown in (by_draw, summary):
        print(shown.to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main(*sys.argv[1:])
