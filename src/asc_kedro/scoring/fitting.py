"""Fitting methods on folds and scoring their slides, through the store."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from asc_kedro.bags.records import Bags, BagSize
from asc_kedro.cohort.records import Fold
from asc_kedro.runtime.arrays import Floats, write_arrays
from asc_kedro.runtime.digests import digest
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.runtime.workers.load import Load
from asc_kedro.scoring.learner import Learner, Seeds, fold_identity
from asc_kedro.scoring.records import LOGITS, MODEL, Fit
from asc_kedro.space.fold_bags import FoldBags
from asc_kedro.space.settings import Reduction
from asc_kedro.space.stage import reduce_folds

Seeded = tuple[Learner, int]
"""A learner, and how many seeds it is fitted from."""


def fit_all(
    work: Sequence[tuple[Fold, Sequence[Seeded]]],
    bags: Bags,
    reduction: Reduction,
    runtime: Runtime,
    description: str,
    standardise: bool = True,
) -> tuple[Fit, ...]:
    """Run each fold's learners with their seeds. One fold at a time is in memory."""
    reduced = reduce_folds([fold for fold, _ in work], bags, reduction, runtime)
    planned = [(fold, _groups(learners, bags.size(fold))) for fold, learners in work]
    load = Load.together([fitting_cost(fold, own, bags.size(fold)) for fold, own in work])

    def jobs() -> Iterator[Job]:
        for fold, groups in planned:
            data = FoldBags(fold, bags, runtime, standardise, reduced[fold.name])
            slides = digest([fold_identity(data), data.identity(fold.unseen, labelled=False)])
            for learner, seeds in groups:
                inputs = {**learner.recipe(data), "kind": learner.kind, "fold": slides}
                inputs["seeds"] = seeds
                yield Job("fits", 1, inputs, partial(_fit, learner, data, seeds, digest(inputs)))

    entries = iter(runtime.under(load).fetch_all(jobs(), description))
    root, fits = runtime.artifacts.root, []
    for fold, learner, seeds in ((fold, *group) for fold, groups in planned for group in groups):
        folder = next(entries).folder
        for seed in seeds:
            scores = Entry.read(folder / f"{seed}.json", root)
            fit = Fit(
                method=learner.method,
                fold=fold.name,
                seed=seed,
                kind=learner.kind,
                model=Entry.read(scores.folder / MODEL, root),
                projection=None if learner.pool else reduced[fold.name].projection,
                scores=scores,
                parameters=learner.parameters,
            )
            fits.append(fit)
    return tuple(fits)


def fitting_cost(fold: Fold, learners: Sequence[Seeded], size: BagSize) -> Load:
    return Load.together([own.cost(fold, size, seeds) for own, seeds in _groups(learners, size)])


def _groups(learners: Sequence[Seeded], size: BagSize) -> list[tuple[Learner, Seeds]]:
    return [
        (learner, seeds)
        for learner, count in learners
        for seeds in learner.together(tuple(range(count)), size)
    ]


def _fit(learner: Learner, data: FoldBags, seeds: Seeds, recipe: str, folder: Path) -> None:
    store = data.runtime.artifacts
    for seed, (model, check) in zip(seeds, learner.learn(data, seeds), strict=True):
        inputs = {"fit": recipe, "seed": seed, "model": [model.folder.name, model.digest]}
        scores = store.fetch(Job("scores", 2, inputs, partial(_score, learner, data, model, check)))
        scores.write(folder / f"{seed}.json", store.root)


def _score(learner: Learner, data: FoldBags, model: Entry, check: Floats, folder: Path) -> None:
    classifier, unseen = learner.load(model.folder, data.device), data.fold.unseen
    arrays = {"check": check, "unseen": np.zeros((len(unseen), *check.shape[1:]), np.float32)}
    for index, slide in enumerate(unseen):
        bag = data.bags[slide].summary
        logits = classifier((learner.tile_features if bag.span else learner.features)(data, slide))
        arrays["unseen"][index] = logits.slide.cpu().numpy()
        if bag.span:
            arrays[f"tiles.{index}"] = logits.tiles.expand(bag.count, -1).cpu().numpy()
    write_arrays(folder / LOGITS, arrays)
    model.write(folder / MODEL, data.runtime.artifacts.root)
