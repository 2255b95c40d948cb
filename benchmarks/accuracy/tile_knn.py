"""Measure an encoder by the AUC of a 20-nearest-neighbour vote, from training to validation tiles.

Run it in the project folder, after the study's embedding. TRUTH has slide_id, x, y and tumor.

    python -m benchmarks.accuracy.tile_knn STUDY TRUTH
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from kedro.framework.session import KedroSession
from kedro.framework.startup import bootstrap_project
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier


def main(study: str, truth: str) -> None:
    bootstrap_project(Path.cwd())
    with KedroSession.create(runtime_params={"study": study}) as session:
        catalog = session.load_context().catalog
    fold = catalog.load("folds").folds[0]
    labels = pd.read_csv(truth).set_index(["slide_id", "x", "y"])["tumor"]
    bags = catalog.load("bags")[fold.name]

    def tiles(slides: tuple[str, ...]) -> tuple[np.ndarray, list[int]]:
        features = np.concatenate([bags[slide].features() for slide in slides]).astype(np.float32)
        return features, [labels[slide, x, y] for slide in slides for x, y in bags[slide].coords()]

    vote = KNeighborsClassifier(20, metric="cosine").fit(*tiles(fold.train))
    features, known = tiles(fold.check)
    print(f"{roc_auc_score(known, vote.predict_proba(features)[:, 1]):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
