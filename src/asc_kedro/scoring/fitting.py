"""Fitting methods on folds and scoring their slides, through the store.

A fit is one job, and scoring the fold's unseen slides by it another. Neither fetches any other
job, so each recipe holds all that decides its result.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asc_kedro.bags.records import Bags, BagSize
from asc_kedro.cohort.records import Fold
from asc_kedro.methods.method import Method, Seeds
from asc_kedro.methods.registry import source_digest
from asc_kedro.runtime.arrays import read_arrays, write_arrays
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.runtime.workers.load import Load
from asc_kedro.scoring.records import LOGITS, Fit, Fits
from asc_kedro.space.settings import Reduction
from asc_kedro.space.stage import StoredFold, learn_spaces

FIT_REVISION, SCORE_REVISION = 2, 3
CHECKS = "checks.safetensors"


class Work(NamedTuple):
    """Seeds of one method that are fitted at once."""

    stored: StoredFold
    method: Method
    seeds: Seeds


def fit_all(
    wanted: Sequence[tuple[Fold, Sequence[Method]]],
    bags: Bags,
    reduction: Reduction,
    runtime: Runtime,
    description: str,
    standardise: bool = True,
) -> Fits:
    """Fit each fold's methods, but for those that cannot serve it. One fold at a time is in memory."""
    notes = [method.obstacle(fold) for fold, methods in wanted for method in methods]
    able = [(fold, [m for m in methods if m.obstacle(fold) is None]) for fold, methods in wanted]
    able = [(fold, methods) for fold, methods in able if methods]
    spaces = learn_spaces([fold for fold, _ in able], bags, reduction, runtime, standardise)

    def work() -> Iterator[Work]:
        for stored, (fold, methods) in zip(map(replace, spaces), able, strict=True):
            for method in methods:
                yield from (Work(stored, method, s) for s in method.seed_groups(bags.size(fold)))

    executor = runtime.under(Load.together([fitting_cost(*at, bags.size(at[0])) for at in able]))
    models = executor.fetch_all(map(_fitting, work()), description)
    scores = executor.fetch_all(map(_scoring, work(), models), "Scoring slides")
    fits = [fit for group in map(_records, work(), models, scores) for fit in group]
    return Fits(fits=tuple(fits), notes=tuple(dict.fromkeys(filter(None, notes))))


def fitting_cost(fold: Fold, methods: Sequence[Method], size: BagSize) -> Load:
    able = [method for method in methods if method.obstacle(fold) is None]
    return Load.together([m.cost(fold, size, seeds) for m in able for seeds in m.seed_groups(size)])


def fit_recipe(stored: StoredFold, method: Method) -> dict[str, object]:
    """List all that decides a fit, but for its seeds."""
    return {
        "method": [method.kind, method.revision, source_digest(method.kind), method.recipe()],
        "fold": stored.training_identity(),
        "views": method.uses_views and stored.views_identity(),
        "annotations": method.uses_annotations and stored.annotations_identity(),
        "precision": stored.runtime.hardware.precision,
    }


def _fitting(work: Work) -> Job:
    inputs = fit_recipe(work.stored, work.method) | {"seeds": work.seeds}
    return Job("models", FIT_REVISION, inputs, partial(_fit, work))


def _fit(work: Work, folder: Path) -> None:
    checks = {}
    for seed, fitted in zip(work.seeds, work.method.fit(work.stored.data, work.seeds), strict=True):
        (folder / str(seed)).mkdir()
        fitted.predictor.save(folder / str(seed))
        checks[str(seed)] = fitted.check
    write_arrays(folder / CHECKS, checks)


def _scoring(work: Work, models: Entry) -> Job:
    stored, projection = work.stored, work.stored.projection
    inputs = {
        "models": [
            models.folder.name,
            models.digest,
            projection and projection.digest,
            stored.context,
        ],
        "slides": stored.contents(stored.fold.unseen),
        "spans": [stored.bags[slide].summary.span for slide in stored.fold.unseen],
    }
    return Job("scores", SCORE_REVISION, inputs, partial(_score, work, models))


def _score(work: Work, models: Entry, folder: Path) -> None:
    """Score by what was saved, so that a model which is handed out scores as its study did."""
    data, method, unseen = work.stored.data, work.method, work.stored.fold.unseen
    for seed, check in read_arrays(models.folder / CHECKS).items():
        predictor = method.load(method.kind, models.folder / seed, data.device)
        arrays = {"check": check, "unseen": np.zeros((len(unseen), *check.shape[1:]), np.float32)}
        for index, slide in enumerate(unseen):
            bag = data.bags[slide].summary
            features = (method.tile_features if bag.span else method.features)(data, slide)
            logits = predictor(features, data.places(slide))
            arrays["unseen"][index] = logits.slide.cpu().numpy()
            if bag.span:
                arrays[f"tiles.{index}"] = logits.tiles.expand(bag.count, -1).cpu().numpy()
        (folder / seed).mkdir()
        write_arrays(folder / seed / LOGITS, arrays)


def _records(work: Work, models: Entry, scores: Entry) -> list[Fit]:
    (stored, method, seeds), fold = work, work.stored.fold
    return [
        Fit(
            method=method.name,
            fold=fold.name,
            seed=seed,
            kind=method.kind,
            model=models.within(str(seed)),
            projection=None if method.pool else stored.projection,
            context=stored.context,
            damps_stain=stored.damps_stain,
            scores=scores.within(str(seed)),
            share=method.share(fold),
            phrase=method.phrase,
            sentence=method.sentence(fold),
            parameters=method.parameters,
        )
        for seed in seeds
    ]
