"""What a method is: something that fits predictors on a fold's bags."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from torch import Tensor

from asc_kedro.bags.records import BagSize
from asc_kedro.cohort.records import Fold
from asc_kedro.methods.predictor import Predictor
from asc_kedro.runtime.arrays import Floats
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.workers.load import Load
from asc_kedro.space.fold_bags import FoldBags, Pool, Slides

Seeds = tuple[int, ...]


class Fitted(NamedTuple):
    """A predictor fitted on all training slides, and the check slides' logits, (slides, heads, outputs).

    No label of a check slide may have decided that slide's logits.
    """

    predictor: Predictor
    check: Floats


class Method(ABC):
    """A subclass needs only `load` and `fit_on`, or `fit` if it chooses anything on the check slides.

    `kind` is the name that the registry knows it by, and `settings` are its stage's: `mil` or `inc`.
    """

    revision: ClassVar[int] = 1
    """Raise it when a change to the code changes a fit."""
    pool: ClassVar[Pool | None] = None
    """If a slide's score needs only this vector of its bag, the method works at full width."""
    uses_annotations: ClassVar[bool] = False
    uses_views = False

    def __init__(self, kind: str, settings: Any) -> None:
        self.kind, self.settings = kind, settings
        self.name = kind.rpartition(".")[2]

    def fit_on(self, data: FoldBags, slides: Slides, seeds: Seeds) -> Sequence[Predictor]:
        """Fit one predictor for each seed on some of the fold's training slides."""
        raise NotImplementedError(f"{self.kind} must define fit_on or fit")

    @classmethod
    @abstractmethod
    def load(cls, kind: str, folder: Path, device: Device) -> Predictor:
        """Read what one of its predictors saved."""

    def fit(self, data: FoldBags, seeds: Seeds) -> list[Fitted]:
        """Fit on the training slides, and again for each set of check slides that those include."""
        predictors, checks = self.fit_on(data, data.fold.train, seeds), []
        for pair in data.fold.pairs:
            is_same = pair.fit == data.fold.train
            others = predictors if is_same else self.fit_on(data, pair.fit, seeds)
            checks += [self.slide_logits(others, data, slide) for slide in pair.check]
        return list(map(Fitted, predictors, np.stack(checks, 1)))

    def slide_logits(self, predictors: Sequence[Predictor], data: FoldBags, slide: str) -> Floats:
        """Score one slide by each predictor: (predictors, heads, outputs)."""
        features, places = self.features(data, slide), data.places(slide)
        return np.stack([score(features, places).slide.cpu().numpy() for score in predictors])

    def features(self, data: FoldBags, slide: str) -> Tensor:
        """Give what the slide's score is computed from."""
        return data.pooled(slide, self.pool) if self.pool else data.features(slide)

    def tile_features(self, data: FoldBags, slide: str) -> Tensor:
        """Give what the slide's tile scores are computed from."""
        return self.features(data, slide)

    # Its place in a study

    def obstacle(self, fold: Fold) -> str | None:
        """Say why it cannot serve the fold, if that is so. An empty reason leaves it out without a note."""
        return None

    def share(self, fold: Fold) -> float:
        """Give its share of the blend, from the training slides' counts and never from scores."""
        return 1

    def seed_groups(self, size: BagSize) -> list[Seeds]:
        """List its seeds, in the groups that are quicker to fit at once."""
        return [(0,)]

    def recipe(self) -> Mapping[str, object]:
        """List the settings that affect a fit."""
        return {"settings": self.settings}

    def cost(self, fold: Fold, size: BagSize, seeds: Seeds) -> Load:
        """Say roughly what fitting and scoring take, on bags of this size as they are stored."""
        return Load(steps=len(fold.slides) * len(seeds))

    # Its words

    @property
    def phrase(self) -> str:
        """Say what it is, for a reader who does not know it."""
        return "a method of the study's own"

    def sentence(self, fold: Fold) -> str:
        """Say what was done, for a paper."""
        return f"Slides were also scored by {self.kind}."

    @property
    def parameters(self) -> dict[str, float | str]:
        """What to show of its settings."""
        return {}
