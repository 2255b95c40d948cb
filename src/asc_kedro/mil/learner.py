"""MIL as a method: a pooling, trained within bounds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from asc_kedro.bags.interpolation import Augmentation, draw_magnitudes, draw_one_view
from asc_kedro.bags.records import BagSize
from asc_kedro.cohort.records import Fold, Pair
from asc_kedro.mil.examples import Examples
from asc_kedro.mil.poolings import MilClassifier
from asc_kedro.mil.settings import MilSettings, Training
from asc_kedro.mil.trainer import train
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.tensors import read_tensors
from asc_kedro.runtime.workers.load import Load
from asc_kedro.scoring.checks import check_parts
from asc_kedro.scoring.learner import Seeds, UntunedLearner
from asc_kedro.space.fold_bags import FoldBags
from asc_kedro.space.standardiser import Standardiser

REVISION = 3
LOCKSTEP_VALUES, LOCKSTEP_SEEDS = 2**18, 8
"""Seeds train together, so many at most, on bags so small that one model's step is mostly overhead."""
SCORING_PRODUCTS = 400
"""Scoring a value costs about so many products."""

Bounds = dict[str, float]


def fit_members(
    data: FoldBags,
    slides: tuple[str, ...],
    augmentation: Augmentation,
    seeds: Seeds,
    training: Training,
) -> list[MilClassifier]:
    """Train a population on some of a fold's slides, one member for each row of bounds or each seed."""
    members = train(Examples.among(data, slides), augmentation, seeds, training, data.device)
    return [MilClassifier(training.model, weights, data.standardiser) for weights in members]


def training_cost(
    fold: Fold,
    fitted: Iterable[tuple[str, ...]],
    scored: int,
    members: int,
    size: BagSize,
    settings: MilSettings,
) -> Load:
    """Estimate the cost of training a population on each set of slides, and of its scoring so many."""
    trained, whole = settings.trained(size), settings.scored(size)
    views = (1 + size.operations) * len(fold.train)
    return Load(
        steps=sum(settings.steps(len(slides)) for slides in fitted),
        values=members * trained.values,
        products=members * scored * whole.values * SCORING_PRODUCTS,
        held=2 * (len(fold.slides) * whole.values + views * trained.values),
    )


def training_recipe(training: Training, data: FoldBags) -> dict[str, object]:
    return {"revision": REVISION, "training": training, "precision": data.device.precision}


@dataclass
class MilLearner(UntunedLearner):
    """An operation without a bound is not applied. `only` names the one operation of an ablation.

    Where the check slides chose `bounds`, `check_bounds` has for each part of them what the others chose.
    """

    method: str
    settings: MilSettings
    bounds: Bounds = field(default_factory=dict)
    reach: float = 1
    drift: float = 0
    only: str | None = None
    check_bounds: tuple[Bounds, ...] = ()

    def __post_init__(self) -> None:
        self.kind = self.settings.model

    @property
    def parameters(self) -> dict[str, float | str]:
        return {
            **self.settings.training.model_dump(),
            **self.settings.reduction.model_dump(),
            "epochs": self.settings.epochs or "auto",
            **self.bounds,
        }

    def together(self, seeds: Seeds, size: BagSize) -> list[Seeds]:
        count = LOCKSTEP_SEEDS if self.settings.trained(size).values <= LOCKSTEP_VALUES else 1
        return [seeds[start : start + count] for start in range(0, len(seeds), count)]

    def cost(self, fold: Fold, size: BagSize, seeds: Seeds) -> Load:
        pairs = [pair.fit for _, pair in self.checkers(fold)]
        fitted = [fold.train, *pairs] if self.check_bounds else fold.fitted
        scored = len(fold.check + fold.unseen)
        return training_cost(fold, fitted, scored, len(seeds), size, self.settings)

    def recipe(self, data: FoldBags) -> Mapping[str, object]:
        return {
            **training_recipe(self.settings.training, data),
            "bounds": [self.bounds, self.reach, self.drift, self.only, self.check_bounds],
            "views": data.views_identity if self.bounds or self.only else None,
        }

    def checkers(self, fold: Fold) -> list[tuple[UntunedLearner, Pair]]:
        if not self.check_bounds:
            return super().checkers(fold)
        parts = zip(self.check_bounds, check_parts(fold), strict=True)
        return [(replace(self, bounds=bounds, check_bounds=()), part) for bounds, part in parts]

    def fit(self, data: FoldBags, slides: tuple[str, ...], seeds: Seeds) -> list[MilClassifier]:
        bounds = self.reach * np.array([[self.bounds.get(name, 0.0) for name in data.operations]])
        draw = (
            partial(draw_one_view, 1 + data.operations.index(self.only))
            if self.only
            else draw_magnitudes
        )
        augmentation = Augmentation(bounds, draw, self.drift)
        return fit_members(data, slides, augmentation, seeds, self.settings.training)

    @staticmethod
    def load(folder: Path, device: Device) -> MilClassifier:
        (path,) = folder.glob("*.safetensors")
        weights = read_tensors(path, device.name)
        standardiser = Standardiser(weights.pop("mean"), weights.pop("scale"))
        return MilClassifier(path.stem, weights, standardiser)
