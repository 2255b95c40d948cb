"""MIL as a method: a pooling, trained within bounds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from asc_kedro.bags.interpolation import Augmentation, draw_magnitudes, draw_one_view
from asc_kedro.bags.memory import FoldBags, Standardiser
from asc_kedro.bags.records import BagSize
from asc_kedro.cohort.records import Fold
from asc_kedro.mil.examples import Examples
from asc_kedro.mil.poolings import POOLINGS, MilClassifier
from asc_kedro.mil.settings import Training
from asc_kedro.mil.trainer import train
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.tensors import read_tensors, write_tensors
from asc_kedro.runtime.workers.load import Load
from asc_kedro.scoring.learner import UntunedLearner

REVISION = 2


def fit_members(
    data: FoldBags,
    slides: tuple[str, ...],
    augmentation: Augmentation,
    seed: int,
    training: Training,
) -> list[MilClassifier]:
    """Train a population on some of a fold's slides, one member for each row of bounds."""
    members = train(Examples.among(data, slides), augmentation, seed, training, data.device)
    return [MilClassifier(POOLINGS[training.model], each, data.standardiser) for each in members]


def training_cost(
    fold: Fold, fitted: Iterable[tuple[str, ...]], size: BagSize, training: Training
) -> Load:
    """Price training once on each set of slides."""
    return Load(
        steps=sum(training.steps(len(slides)) for slides in fitted),
        values=size.values,
        held=len(fold.slides) + (1 + size.operations) * len(fold.train),
    )


def training_recipe(training: Training, data: FoldBags) -> dict[str, object]:
    return {"revision": REVISION, "training": training, "precision": data.device.precision}


@dataclass
class MilLearner(UntunedLearner):
    """An operation without a bound is not applied. `only` names the one operation of an ablation."""

    method: str
    training: Training
    bounds: dict[str, float] = field(default_factory=dict)
    reach: float = 1
    drift: float = 0
    only: str | None = None

    def __post_init__(self) -> None:
        self.kind = self.training.model

    @property
    def parameters(self) -> dict[str, float | str]:
        return {
            **self.training.model_dump(),
            "epochs": self.training.epochs or "auto",
            **self.bounds,
        }

    def cost(self, fold: Fold, size: BagSize) -> Load:
        return training_cost(fold, fold.fitted, size, self.training)

    def recipe(self, data: FoldBags, seed: int) -> Mapping[str, object]:
        bounds = [self.reach * self.bounds.get(operation, 0.0) for operation in data.operations]
        return {
            **training_recipe(self.training, data),
            "bounds": bounds,
            "drift": self.drift,
            "seed": seed,
            "only": self.only,
        }

    def fit(self, data: FoldBags, slides: tuple[str, ...], seed: int, folder: Path) -> None:
        bounds = np.array([self.recipe(data, seed)["bounds"]], float)
        draw = (
            partial(draw_one_view, 1 + data.operations.index(self.only))
            if self.only
            else draw_magnitudes
        )
        (member,) = fit_members(
            data, slides, Augmentation(bounds, draw, self.drift), seed, self.training
        )
        tensors = {**member.weights, **vars(member.standardiser)}
        write_tensors(folder / f"{self.kind}.safetensors", tensors)

    @staticmethod
    def load(folder: Path, device: Device) -> MilClassifier:
        (path,) = folder.glob("*.safetensors")
        weights = read_tensors(path, device.name)
        standardiser = Standardiser(weights.pop("mean"), weights.pop("scale"))
        return MilClassifier(POOLINGS[path.stem], weights, standardiser)
