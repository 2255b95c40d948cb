"""Fitting a method on folds and scoring their slides, through the store."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from torch import Tensor

from asc_kedro.bags.memory import FoldBags
from asc_kedro.bags.records import Bags, BagSize
from asc_kedro.cohort.records import Fold
from asc_kedro.runtime.arrays import Floats, write_arrays
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.digests import digest
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.runtime.workers.load import Load
from asc_kedro.scoring.records import LOGITS, MODEL, Fit


class Logits(NamedTuple):
    """A slide's logits, (heads, outputs), and its tiles', (tiles, outputs).

    A pooling may add its attention, (tiles, attention heads). A population adds members first.
    """

    slide: Tensor
    tiles: Tensor
    attention: Tensor | None = None


class Classifier(Protocol):
    def __call__(self, features: Tensor) -> Logits:
        """Score one slide from its embeddings as stored, (tiles, width)."""


class Learner(ABC):
    """One method with its settings."""

    method: str
    kind: str

    @property
    def parameters(self) -> dict[str, float | str]:
        """What to show of the settings."""
        return {}

    def cost(self, fold: Fold, size: BagSize) -> Load:
        """Say roughly what one fit takes."""
        return Load(steps=len(fold.slides), values=size.values, held=len(fold.slides))

    @abstractmethod
    def recipe(self, data: FoldBags, seed: int) -> Mapping[str, object]:
        """List all that affects a fit, beyond the fold's bags and targets."""

    @abstractmethod
    def learn(self, data: FoldBags, seed: int) -> tuple[Entry, Floats]:
        """Return the model of all training slides, and the check slides' logits."""

    @staticmethod
    @abstractmethod
    def load(folder: Path, device: Device) -> Classifier: ...


class UntunedLearner(Learner):
    """A method that chooses nothing on check slides: it is simply fitted once more for each pair."""

    @abstractmethod
    def fit(self, data: FoldBags, slides: tuple[str, ...], seed: int, folder: Path) -> None:
        """Fit on `slides`, and write the model into `folder`."""

    def learn(self, data: FoldBags, seed: int) -> tuple[Entry, Floats]:
        checks = [
            score(
                self.load(self._stored(data, pair.fit, seed).folder, data.device), data, pair.check
            )
            for pair in data.fold.pairs
        ]
        return self._stored(data, data.fold.train, seed), np.concatenate(checks)

    def _stored(self, data: FoldBags, slides: tuple[str, ...], seed: int) -> Entry:
        inputs = {
            **self.recipe(data, seed),
            "kind": self.kind,
            "statistics": data.identity(data.fold.train, labelled=False),
            "slides": data.identity(slides),
        }
        job = Job("models", 1, inputs, partial(self.fit, data, slides, seed))
        return data.runtime.artifacts.fetch(job)


def score(classifier: Classifier, data: FoldBags, slides: Sequence[str]) -> Floats:
    return np.array([classifier(data.features(slide)).slide.cpu().numpy() for slide in slides])


def fit_all(
    work: Iterable[tuple[Fold, Iterable[tuple[Learner, int]]]],
    bags: Bags,
    runtime: Runtime,
    description: str,
    standardise: bool = True,
) -> tuple[Fit, ...]:
    """Run each fold's learners with their seeds. One fold at a time is in memory."""
    planned = [(fold, list(learners)) for fold, learners in work]
    asked = [(learner, fold, seed) for fold, own in planned for learner, seed in own]
    sizes = {fold.name: bags.size(fold) for fold, _ in planned}
    load = Load.together([learner.cost(fold, sizes[fold.name]) for learner, fold, _ in asked])

    def jobs() -> Iterator[Job]:
        for fold, learners in planned:
            data = FoldBags(fold, bags, runtime, standardise)
            slides = digest([fold_identity(data), data.identity(fold.unseen, labelled=False)])
            for learner, seed in learners:
                inputs = {**learner.recipe(data, seed), "kind": learner.kind, "fold": slides}
                yield Job("scores", 1, inputs, partial(_learn_and_score, learner, data, seed))

    entries = runtime.under(load).fetch_all(jobs(), description)
    return tuple(
        Fit(
            method=learner.method,
            fold=fold.name,
            seed=seed,
            kind=learner.kind,
            model=Entry.read(entry.folder / MODEL, runtime.artifacts.root),
            scores=entry,
            parameters=learner.parameters,
        )
        for (learner, fold, seed), entry in zip(asked, entries, strict=True)
    )


def fold_identity(data: FoldBags) -> list[object]:
    """Describe, for a recipe, all that a fold lets fitting code see."""
    pairs = [(data.identity(pair.fit), data.identity(pair.check)) for pair in data.fold.pairs]
    return [data.fold.task.kind, data.identity(data.fold.train), pairs]


def _learn_and_score(learner: Learner, data: FoldBags, seed: int, folder: Path) -> None:
    model, check = learner.learn(data, seed)
    classifier = learner.load(model.folder, data.device)
    arrays = {
        "check": check,
        "unseen": np.zeros((len(data.fold.unseen), *check.shape[1:]), np.float32),
    }
    for index, slide in enumerate(data.fold.unseen):
        logits = classifier(data.features(slide))
        arrays["unseen"][index] = logits.slide.cpu().numpy()
        if data.bags[slide].summary.span:
            arrays[f"tiles.{index}"] = logits.tiles.cpu().numpy()
    write_arrays(folder / LOGITS, arrays)
    model.write(folder / MODEL, data.runtime.artifacts.root)
