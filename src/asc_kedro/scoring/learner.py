"""What a method is: a learner, which fits classifiers on a fold."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from torch import Tensor

from asc_kedro.bags.records import BagSize
from asc_kedro.cohort.records import Fold, Pair
from asc_kedro.runtime.arrays import Floats
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.runtime.workers.load import Load
from asc_kedro.space.fold_bags import FoldBags, Pool

Seeds = tuple[int, ...]


class Logits(NamedTuple):
    """A slide's logits, (heads, outputs), and its tiles', (tiles, outputs).

    A pooling may add its attention, (tiles, attention heads). A population adds members first.
    """

    slide: Tensor
    tiles: Tensor
    attention: Tensor | None = None


class Classifier(Protocol):
    def __call__(self, features: Tensor) -> Logits:
        """Score one slide from its tiles, (tiles, width), projected if it was fitted on such."""


class SavableClassifier(Classifier, Protocol):
    def save(self, folder: Path) -> None: ...


class Learner(ABC):
    """One method with its settings."""

    method: str
    kind: str
    pool: Pool | None = None
    """If a slide's score needs only this vector of its bag, the method works at full width."""

    @property
    def parameters(self) -> dict[str, float | str]:
        """What to show of the settings."""
        return {}

    def together(self, seeds: Seeds, size: BagSize) -> list[Seeds]:
        """Group the seeds that are quicker to fit at once."""
        return [(seed,) for seed in seeds]

    def cost(self, fold: Fold, size: BagSize, seeds: Seeds) -> Load:
        """Say roughly what fitting and scoring take, on bags of this size as they are stored."""
        return Load(steps=len(fold.slides) * len(seeds))

    def features(self, data: FoldBags, slide: str) -> Tensor:
        """Give what the slide's score is computed from."""
        return data.pooled(slide, self.pool) if self.pool else data.features(slide)

    def tile_features(self, data: FoldBags, slide: str) -> Tensor:
        """Give what the slide's tile scores are computed from."""
        return self.features(data, slide)

    @abstractmethod
    def recipe(self, data: FoldBags) -> Mapping[str, object]:
        """List all that affects a fit, beyond its seed and the fold's bags, space and targets."""

    @abstractmethod
    def learn(self, data: FoldBags, seeds: Seeds) -> list[tuple[Entry, Floats]]:
        """Return each seed's model of all training slides, and its logits of the check slides.

        No label of a check slide may have decided that slide's logits.
        """

    @staticmethod
    @abstractmethod
    def load(folder: Path, device: Device) -> Classifier: ...


class UntunedLearner(Learner):
    """A method that chooses nothing on check slides: it is simply fitted once more for each pair."""

    @abstractmethod
    def fit(
        self, data: FoldBags, slides: tuple[str, ...], seeds: Seeds
    ) -> Sequence[SavableClassifier]:
        """Fit one classifier for each seed on `slides`."""

    def checkers(self, fold: Fold) -> list[tuple["UntunedLearner", Pair]]:
        """Say which learner is fitted to score which check slides."""
        return [(self, pair) for pair in fold.pairs]

    def learn(self, data: FoldBags, seeds: Seeds) -> list[tuple[Entry, Floats]]:
        logits: dict[str, Floats] = {}
        for learner, pair in self.checkers(data.fold):
            entries = learner.stored(data, pair.fit, seeds)
            classifiers = [self.load(entry.folder, data.device) for entry in entries]
            logits |= {s: slide_logits(classifiers, self.features(data, s)) for s in pair.check}
        checks = np.stack([logits[slide] for slide in data.fold.check], 1)
        return list(zip(self.stored(data, data.fold.train, seeds), checks, strict=True))

    def stored(self, data: FoldBags, slides: tuple[str, ...], seeds: Seeds) -> list[Entry]:
        """Fetch each seed's model. They are fitted together, and only if one is not stored."""
        inputs = {
            **self.recipe(data),
            "kind": self.kind,
            "space": [data.space_identity, data.identity(data.fold.train, labelled=False)],
            "slides": data.identity(slides),
            "seeds": seeds,
        }
        fitted = cache(lambda: self.fit(data, slides, seeds))

        def save(place: int, folder: Path) -> None:
            fitted()[place].save(folder)

        return [
            data.runtime.artifacts.fetch(
                Job("models", 2, {**inputs, "seed": seed}, partial(save, place))
            )
            for place, seed in enumerate(seeds)
        ]


def slide_logits(classifiers: Sequence[Classifier], features: Tensor) -> Floats:
    """Score one slide by each classifier: (classifiers, heads, outputs)."""
    return np.stack([classifier(features).slide.cpu().numpy() for classifier in classifiers])


def fold_identity(data: FoldBags) -> list[object]:
    """Describe, for a recipe, all that a fold lets fitting code see."""
    pairs = [(data.identity(pair.fit), data.identity(pair.check)) for pair in data.fold.pairs]
    return [data.fold.task.kind, data.space_identity, data.identity(data.fold.train), pairs]
