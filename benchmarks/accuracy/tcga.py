"""Slides' mean embeddings from tables of TCGA tasks, and a ridge regression on them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from asc_kedro.runtime.arrays import Floats, Integers

DEVELOPMENT = (
    *("lung-tp53", "bladder-fgfr3", "uterus-serous"),
    *("liver-grade", "stomach-msi", "thyroid-variant"),
)
"""The tasks on which designs were compared."""
HELD_OUT = ("lung-subtype", "uterus-grade", "liver-ctnnb1", "stomach-diffuse", "thyroid-braf")
PENALTY = 1.5


@dataclass(frozen=True)
class Slides:
    """One slide a patient. Shapes: means (slides, width); classes (slides, classes), 0 or 1."""

    means: Floats
    tiles: Integers
    classes: Floats
    sites: Integers

    @classmethod
    def read(cls, folder: Path, task: str) -> "Slides":
        """The table has the columns `path`, of a .npy bag, `label` and `site`."""
        table = pd.read_csv(folder / f"{task}.csv")
        means, tiles = zip(*(_bag(folder / path) for path in table["path"]), strict=True)
        classes = pd.get_dummies(table["label"]).to_numpy(float)
        return cls(np.array(means), np.array(tiles), classes, table["site"].factorize()[0])

    def ridge(self, train: Integers, test: Integers) -> Floats:
        """Score `test` by a ridge regression on `train`'s standardised means, less its intercept."""
        centre, spread = self.means[train].mean(0), self.means[train].std(0) + 1e-9
        known, new = ((self.means[rows] - centre) / spread for rows in (train, test))
        products = known @ known.T
        products += PENALTY * products.diagonal().mean() * np.eye(len(train))
        targets = self.classes[train] - self.classes[train].mean(0)
        return np.asarray(new @ (known.T @ np.linalg.solve(products, targets)))


@cache
def _bag(path: Path) -> tuple[Floats, int]:
    features = np.load(path)
    return features.mean(0, dtype=float), len(features)
