"""Noticing a slide that is unlike anything a model was fitted on."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.distance import cdist

from asc_kedro.bags.records import Bag
from asc_kedro.model.records import REFERENCE
from asc_kedro.runtime.arrays import Floats, read_arrays, write_arrays
from asc_kedro.runtime.store import Entry, Job, Store
from asc_kedro.space.fold_bags import pooled

FLAG_ABOVE = 1.25


def mean_embedding(features: Floats) -> Floats:
    """Average a bag's tiles. PyTorch widens 16-bit numbers many times faster than NumPy."""
    return pooled(torch.from_numpy(features), "mean")[0].numpy()


def directions(means: Floats) -> Floats:
    """Standardise mean embeddings, (slides, width), and scale each to length 1.

    At their own lengths, the oddest slides would outweigh all others.
    """
    standard = (means - means.mean(0, dtype=float)) / feature_scale(means)
    return np.asarray(standard / np.linalg.norm(standard, axis=1, keepdims=True).clip(1e-30))


def feature_scale(means: Floats) -> Floats:
    """Give each feature's standard deviation, so bounded that a constant one stays near 0."""
    spread = means.std(0, dtype=float)
    return np.asarray(spread.clip(1e-4 * spread.max() + 1e-30))


def store_means(bags: Sequence[Bag], store: Store) -> Entry:
    """Keep the bags' mean embeddings in the store, so that the bags are read only once."""
    inputs = {"bags": [bag.entry.digest for bag in bags]}
    return store.fetch(Job("references", 1, inputs, partial(_write_means, bags)))


def mean_embeddings(bags: Sequence[Bag], store: Store) -> Floats:
    """Give each bag's mean embedding, (bags, width)."""
    return read_arrays(store_means(bags, store).folder / REFERENCE)["means"]


def _write_means(bags: Sequence[Bag], folder: Path) -> None:
    means = np.stack([mean_embedding(bag.features()) for bag in bags])
    write_arrays(folder / REFERENCE, {"means": means})


class Reference:
    """Holds the mean embedding, (slides, width), of each slide that the model has seen."""

    def __init__(self, means: Floats) -> None:
        self._scale = means.std(0) + 0.1 * means.std(0).mean() + 1e-12
        self._known, self._typical = means / self._scale, means.mean(0)
        known = torch.from_numpy(self._known).double()
        apart = (torch.cdist(part, known).kthvalue(2).values for part in known.split(512))
        self._loneliest = max(1e-12, *(float(part.max()) for part in apart))
        self._least_aligned = min(map(self._alignment, means))

    def novelty(self, mean: Floats) -> float:
        """Measure the distance to the nearest known slide; 1 is the most that any of those has."""
        return float(cdist([mean / self._scale], self._known).min() / self._loneliest)

    def is_foreign(self, mean: Floats) -> bool:
        """Tell another encoder's features, where the known means all point much the same way."""
        return self._least_aligned > 0.3 and self._alignment(mean) < self._least_aligned / 3

    def _alignment(self, mean: Floats) -> float:
        lengths = np.linalg.norm(mean) * np.linalg.norm(self._typical)
        return float(mean @ self._typical / max(lengths, 1e-12))
