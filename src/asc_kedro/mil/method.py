"""MIL as a method: a network, trained within bounds on each operation's magnitude."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cache, partial
from pathlib import Path
from typing import Self

import numpy as np

from asc_kedro.bags.interpolation import Augmentation, draw_magnitudes, draw_one_view
from asc_kedro.bags.records import BagSize
from asc_kedro.cohort.records import Fold
from asc_kedro.methods.checks import check_parts
from asc_kedro.methods.method import Fitted, Method, Seeds
from asc_kedro.methods.predictor import Predictor
from asc_kedro.methods.registry import named_class
from asc_kedro.mil.autograd import train_networks
from asc_kedro.mil.examples import Examples
from asc_kedro.mil.networks import NetworkPredictor
from asc_kedro.mil.poolings import POOLINGS, PoolingPredictor
from asc_kedro.mil.settings import MilSettings
from asc_kedro.mil.trainer import train
from asc_kedro.runtime.arrays import Floats
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.workers.load import Load
from asc_kedro.space.fold_bags import FoldBags, Slides

SHARE = 2.0
LOCKSTEP_VALUES, LOCKSTEP_SEEDS = 2**18, 8
"""Seeds train together, so many at most, on bags so small that one model's step is mostly overhead."""
SCORING_PRODUCTS = 400
"""Scoring a value costs about so many products."""
AUTOGRAD_STEPS = 3
"""A step of a small network through autograd costs about so many of a pooling's."""

Bounds = dict[str, float]


class Mil(Method):
    """As it is made, it applies no operation. `within` gives one that does."""

    revision = 4
    settings: MilSettings

    def __init__(self, kind: str, settings: MilSettings) -> None:
        super().__init__(kind, settings.model_copy(update={"model": kind}))
        self.bounds: Bounds = {}
        self.reach, self.drift = 1.0, 0.0
        self.only: str | None = None
        self.check_bounds: tuple[Bounds, ...] = ()

    def within(
        self,
        name: str,
        bounds: Bounds,
        reach: float = 1,
        drift: float = 0,
        only: str | None = None,
        check_bounds: tuple[Bounds, ...] = (),
    ) -> Self:
        """An operation without a bound is not applied. `only` names the one operation of an ablation.

        Where the check slides chose `bounds`, `check_bounds` has for each part of them what the others chose.
        """
        method = copy(self)
        method.name, method.bounds, method.reach, method.drift = name, bounds, reach, drift
        method.only, method.check_bounds = only, check_bounds
        method.uses_views = bool(bounds or only)
        return method

    def fit_on(self, data: FoldBags, slides: Slides, seeds: Seeds) -> Sequence[Predictor]:
        return self._fit_within(data, seeds, self._limits(data, self.bounds), slides)

    def fit(self, data: FoldBags, seeds: Seeds) -> list[Fitted]:
        if not self.check_bounds:
            return super().fit(data, seeds)
        fit, logits = cache(partial(self._fit_within, data, seeds)), dict[str, Floats]()
        for bounds, part in zip(self.check_bounds, check_parts(data.fold), strict=True):
            others = fit(self._limits(data, bounds), part.fit)
            logits |= {slide: self.slide_logits(others, data, slide) for slide in part.check}
        checks = np.stack([logits[slide] for slide in data.fold.check], 1)
        return list(map(Fitted, fit(self._limits(data, self.bounds), data.fold.train), checks))

    def fit_members(
        self, data: FoldBags, slides: Slides, augmentation: Augmentation, seeds: Seeds
    ) -> Sequence[Predictor]:
        """Train a population on some of a fold's slides, one member for each row of bounds or each seed."""
        arguments = Examples.among(data, slides), augmentation, seeds, self.settings, data.device
        if self.kind in POOLINGS:
            return [PoolingPredictor(self.kind, w, data.standardiser) for w in train(*arguments)]
        networks = train_networks(named_class(self.kind), *arguments)
        return [NetworkPredictor(network, data.standardiser) for network in networks]

    @classmethod
    def load(cls, kind: str, folder: Path, device: Device) -> Predictor:
        if kind in POOLINGS:
            return PoolingPredictor.load(kind, folder, device)
        return NetworkPredictor.load(named_class(kind), folder, device)

    def share(self, fold: Fold) -> float:
        """Bounds that no search chose are only a baseline for those that one did."""
        return SHARE if self.check_bounds or not self.uses_views else 0

    def seed_groups(self, size: BagSize) -> list[Seeds]:
        is_small = self.kind in POOLINGS and self.settings.trained(size).values <= LOCKSTEP_VALUES
        seeds, count = tuple(range(self.settings.seeds)), LOCKSTEP_SEEDS if is_small else 1
        return [seeds[start : start + count] for start in range(0, len(seeds), count)]

    def recipe(self) -> Mapping[str, object]:
        return {
            "training": self.settings.training,
            "bounds": [self.bounds, self.reach, self.drift, self.only, self.check_bounds],
        }

    def cost(self, fold: Fold, size: BagSize, seeds: Seeds) -> Load:
        parts = [part.fit for part in check_parts(fold)]
        fitted = [fold.train, *parts] if self.check_bounds else fold.fitted
        return self.training_cost(fold, fitted, len(fold.check + fold.unseen), len(seeds), size)

    def training_cost(
        self, fold: Fold, fitted: Iterable[Slides], scored: int, members: int, size: BagSize
    ) -> Load:
        """Estimate the cost of training a population on each set of slides, and of its scoring so many."""
        trained, whole = self.settings.trained(size), self.settings.scored(size)
        steps = sum(self.settings.steps(len(slides)) for slides in fitted)
        in_lockstep, views = self.kind in POOLINGS, (1 + size.operations) * len(fold.train)
        return Load(
            steps=steps if in_lockstep else steps * members * AUTOGRAD_STEPS,
            values=(members if in_lockstep else 1) * trained.values,
            products=members * scored * whole.values * SCORING_PRODUCTS,
            held=2 * (len(fold.slides) * whole.values + views * trained.values),
        )

    @property
    def phrase(self) -> str:
        phrase: str = getattr(self._network, "phrase", "a network of the study's own")
        if self.check_bounds:
            return f"{phrase}, with the augmentation that the search chose"
        return f"{phrase}, with every augmentation" if self.uses_views else phrase

    def sentence(self, fold: Fold) -> str:
        title = getattr(self._network, "title", f"a network of our own ({self.kind})")
        how = "with the searched augmentation" if self.check_bounds else "without augmentation"
        if self.uses_views and not self.check_bounds:
            how = "with every augmentation"
        return f"{title[0].upper()}{title[1:]} was trained {how}."

    @property
    def _network(self) -> object:
        return POOLINGS[self.kind] if self.kind in POOLINGS else named_class(self.kind)

    @property
    def parameters(self) -> dict[str, float | str]:
        return {
            **self.settings.training.model_dump(),
            **self.settings.reduction.model_dump(),
            "epochs": self.settings.epochs or "auto",
            **self.bounds,
        }

    def _limits(self, data: FoldBags, bounds: Bounds) -> tuple[float, ...]:
        return tuple(self.reach * bounds.get(name, 0.0) for name in data.operations)

    def _fit_within(
        self, data: FoldBags, seeds: Seeds, limits: tuple[float, ...], slides: Slides
    ) -> Sequence[Predictor]:
        draw = (
            partial(draw_one_view, 1 + data.operations.index(self.only))
            if self.only
            else draw_magnitudes
        )
        return self.fit_members(
            data, slides, Augmentation(np.array([limits]), draw, self.drift), seeds
        )
