"""Projecting each fold's bags and choosing their tiles, through the store. All methods share the results."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch

from asc_kedro.bags.hdf5 import FORMAT_KEY
from asc_kedro.bags.records import Bag, Bags, BagSize
from asc_kedro.cohort.records import Fold
from asc_kedro.runtime.arrays import write_arrays
from asc_kedro.runtime.records import FORMAT
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.runtime.workers.load import Load
from asc_kedro.space.fold_bags import CHOSEN, NARROWED, FoldBags, Reduced, pooled
from asc_kedro.space.mining import choose_tiles, fit_scorers
from asc_kedro.space.projection import Projection
from asc_kedro.space.settings import NARROW, Reduction
from asc_kedro.space.views import ViewMap

SAMPLE = 12_288
"""A projection is fitted on about so many tiles, equally many of each training slide."""
FITTING_PASSES, READING_PRODUCTS, MINING_PRODUCTS = 12, 70, 500
"""Rough costs, in products: for each direction of a sampled value, and for each value read or mined."""


def reduce_folds(
    folds: Sequence[Fold], bags: Bags, settings: Reduction, runtime: Runtime
) -> dict[str, Reduced]:
    """Give each fold what its bags are large enough to need, from its training slides alone."""
    sizes = {fold.name: bags.size(fold) for fold in folds}
    load = Load.together([reduction_cost(fold, sizes[fold.name], settings) for fold in folds])
    runner = _Runner(bags, runtime, runtime.under(load))
    reduced = runner.project(folds, {name: settings.directions(s) for name, s in sizes.items()})
    count = settings.bag_tiles
    if count == "all":
        return reduced
    large = [
        fold
        for fold in folds
        if any(bags[fold.name][slide].summary.count > count for slide in fold.train)
    ]
    # Mining costs the square of the width, so it has a projection even where the method has none.
    mining = runner.project(
        [fold for fold in large if not reduced[fold.name].projection],
        {name: NARROW if size.width > 2 * NARROW else None for name, size in sizes.items()},
    )
    chosen = runner.each(
        large, reduced | mining, partial(_choosing, count, reduced), "Choosing tiles"
    )
    return {name: own._replace(chosen=chosen.get(name)) for name, own in reduced.items()}


def fit_view_maps(
    folds: Sequence[Fold], bags: Bags, settings: Reduction, runtime: Runtime
) -> dict[str, ViewMap]:
    """Fit the view map of each fold in which only a sample of tiles has true views."""
    reduced = reduce_folds(folds, bags, settings, runtime) if bags.operations else {}
    jobs = {
        fold.name: FoldBags(fold, bags, runtime, reduced=reduced[fold.name]).view_map_job()
        for fold in folds
        if reduced
    }
    names = [name for name, job in jobs.items() if job]
    entries = runtime.fetch_all(filter(None, jobs.values()), "Predicting views")
    return {name: ViewMap.load(e.folder, "cpu") for name, e in zip(names, entries, strict=True)}


def reduction_cost(fold: Fold, size: BagSize, settings: Reduction) -> Load:
    products, narrow = 0.0, settings.scored(size)
    if directions := settings.directions(size):
        sampled = min(SAMPLE, size.tiles * len(fold.train))
        products += FITTING_PASSES * sampled * size.width * directions
        products += len(fold.slides) * size.values * (directions + READING_PRODUCTS)
    if settings.trained(size).tiles < size.tiles:
        products += sum(map(len, fold.fitted)) * narrow.values * MINING_PRODUCTS
    return Load(products=products, held=2 * narrow.values * len(fold.train))


class _Runner:
    def __init__(self, bags: Bags, runtime: Runtime, executor: Runtime) -> None:
        self._bags, self._runtime, self._executor = bags, runtime, executor

    def each(
        self,
        folds: Sequence[Fold],
        reduced: dict[str, Reduced],
        job: Callable[[FoldBags], Job],
        description: str,
    ) -> dict[str, Entry]:
        """Run one job for each fold."""
        jobs = (
            job(FoldBags(fold, self._bags, self._runtime, reduced=reduced[fold.name]))
            for fold in folds
        )
        entries = self._executor.fetch_all(jobs, description)
        return {fold.name: entry for fold, entry in zip(folds, entries, strict=True)}

    def project(self, folds: Sequence[Fold], widths: dict[str, int | None]) -> dict[str, Reduced]:
        reduced = {fold.name: Reduced() for fold in folds}
        wide = [fold for fold in folds if widths[fold.name]]
        fitted = self.each(wide, reduced, partial(_fitting, widths), "Finding principal directions")
        reduced |= {name: Reduced(entry) for name, entry in fitted.items()}
        narrowed = self.each(wide, reduced, _narrowing, "Projecting bags")
        return reduced | {name: Reduced(fitted[name], entry) for name, entry in narrowed.items()}


def _fitting(widths: dict[str, int | None], data: FoldBags) -> Job:
    train, directions = data.fold.train, widths[data.fold.name]
    assert directions

    def fit(folder: Path) -> None:
        parts = [_sample(data.bags[slide], max(1, SAMPLE // len(train))) for slide in train]
        Projection.fit(torch.cat(parts).to(data.device.name), directions).save(folder)

    inputs = {"slides": data.identity(train, labelled=False), "directions": directions}
    return Job("projections", 1, inputs, fit)


def _sample(bag: Bag, count: int) -> torch.Tensor:
    evenly = slice(None, None, max(1, round(bag.summary.count / count)))
    return torch.from_numpy(bag.features(rows=evenly))


def _narrowing(data: FoldBags) -> Job:
    """Each wide bag is read once for a fold, so what methods need of its full width is kept too."""
    slides = {bag.entry.digest: slide for slide, bag in data.bags.items()}
    entry = data.reduced.projection
    assert entry

    def write(folder: Path) -> None:
        projection = Projection.load(entry.folder, data.device.name)
        with h5py.File(folder / NARROWED, "w", locking=False) as file:
            file.attrs[FORMAT_KEY] = FORMAT
            for digest, slide in sorted(slides.items()):
                embeddings = data.embeddings(slide)
                file[f"tiles/{digest}"] = projection(embeddings).cpu().numpy()
                for pool in ("mean", "max"):
                    file[f"{pool}/{digest}"] = pooled(embeddings, pool).cpu().numpy()

    return Job("projected", 1, {"projection": entry.digest, "bags": sorted(slides)}, write)


def _choosing(count: int, reduced: dict[str, Reduced], data: FoldBags) -> Job:
    """`data` is in the space that tiles are mined in, and `reduced` gives the method's own."""
    borrowed = None if reduced[data.fold.name].projection else data.reduced.projection

    def write(folder: Path) -> None:
        arrays: dict[str, Any] = {}
        rng = np.random.default_rng(0)
        for index, slides in enumerate(data.fold.fitted):
            bag = partial(_features, data, slides)
            scorers = fit_scorers(bag, data.fold.task.sides(data.fold.targets_of(slides)))
            for place in range(len(slides)):
                chosen = choose_tiles(scorers @ bag(place).float().T, count, rng)
                arrays[f"{index}.{place}.rows"], arrays[f"{index}.{place}.weights"] = chosen
            if borrowed:
                scorers = scorers @ Projection.load(borrowed.folder, data.device.name).axes.T
            arrays[f"{index}.scorers"] = scorers.cpu().numpy()
        write_arrays(folder / CHOSEN, arrays)

    inputs = {
        "space": [data.space_identity, bool(borrowed)],
        "slides": [data.identity(slides) for slides in data.fold.fitted],
        "count": count,
    }
    return Job("chosen", 2, inputs, write)


def _features(data: FoldBags, slides: tuple[str, ...], place: int) -> torch.Tensor:
    return data.features(slides[place])
