"""Learning a fold's space from its training slides alone."""

from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import h5py
import numpy as np
import torch
from torch import Tensor

from asc_kedro.bags.hdf5 import FORMAT_KEY
from asc_kedro.bags.records import BagSize
from asc_kedro.cohort.records import Fold
from asc_kedro.runtime.records import FORMAT
from asc_kedro.runtime.workers.load import Load
from asc_kedro.space.fold_bags import FoldBags, Pool, Slides, pooled
from asc_kedro.space.mining import choose_tiles, fit_scorers
from asc_kedro.space.projection import Projection
from asc_kedro.space.settings import NARROW, Reduction
from asc_kedro.space.space import Space
from asc_kedro.space.views import ViewMap

SAMPLE, MOST_VIEWED = 12_288, 8192
"""A projection, and a view map, are fitted on about so many tiles, equally many of each training slide."""
FITTING_PASSES, READING_PRODUCTS, MINING_PRODUCTS = 12, 70, 500
"""Rough costs, in products: for each direction of a sampled value, and for each value read or mined."""


def learn_space(data: FoldBags, settings: Reduction, narrowed: Path | None = None) -> FoldBags:
    """Return the bags in a space with the parts that they are large enough to need.

    Projected bags are written to the file `narrowed`, if one is named.
    """
    if directions := settings.directions(data.size):
        data = replace(data, space=Space(_fit_projection(data, directions)))
        if narrowed:
            _write_narrowed(data, narrowed)
            data = replace(data, narrowed=narrowed)
    train = [data.bags[slide] for slide in data.fold.train]
    view_map, mined = None, None
    if data.operations and any(bag.sample for bag in train):
        view_map = _fit_view_map(data)
    if settings.bag_tiles != "all" and any(bag.summary.count > settings.bag_tiles for bag in train):
        mined = _mine(data, settings.bag_tiles)
    # What has been read so far stays valid, since the projection is the same.
    data.space = Space(data.space.projection, view_map, mined)
    return data


def learning_cost(fold: Fold, size: BagSize, settings: Reduction) -> Load:
    products, narrow = 0.0, settings.scored(size)
    if directions := settings.directions(size):
        sampled = min(SAMPLE, size.tiles * len(fold.train))
        products += FITTING_PASSES * sampled * size.width * directions
        products += len(fold.slides) * size.values * (directions + READING_PRODUCTS)
    if settings.trained(size).tiles < size.tiles:
        products += sum(map(len, fold.fitted)) * narrow.values * MINING_PRODUCTS
    return Load(products=products, held=2 * narrow.values * len(fold.train))


def _fit_projection(data: FoldBags, directions: int) -> Projection:
    wanted, parts = max(1, SAMPLE // len(data.fold.train)), []
    for bag in (data.bags[slide] for slide in data.fold.train):
        evenly = slice(None, None, max(1, round(bag.summary.count / wanted)))
        parts.append(torch.from_numpy(bag.features(rows=evenly)))
    return Projection.fit(torch.cat(parts).to(data.device.name), directions)


def _write_narrowed(data: FoldBags, path: Path) -> None:
    """Each wide bag is read once for a fold, so what methods need of its full width is kept too."""
    with h5py.File(path, "w", locking=False) as file:
        file.attrs[FORMAT_KEY] = FORMAT
        for number, slide in enumerate(data.fold.slides):
            embeddings = data.embeddings(slide)
            file[f"tiles/{number}"] = data.project(embeddings).cpu().numpy()
            for pool in get_args(Pool):
                file[f"{pool}/{number}"] = pooled(embeddings, pool).cpu().numpy()


def _fit_view_map(data: FoldBags) -> ViewMap:
    originals, views, numbers = [], [], []
    wanted = max(1, MOST_VIEWED // len(data.fold.train))
    for number, slide in enumerate(data.fold.train):
        rows = data.bags[slide].viewed_rows()
        kept = slice(None, None, max(1, len(rows) // wanted))
        originals.append(data.features(slide)[rows[kept]])
        true = [data.project(data.embeddings(slide, name)[kept]) for name in data.operations]
        views.append(torch.stack(true))
        numbers.append(torch.full((len(originals[-1]),), number, device=data.device.name))
    return ViewMap.fit(
        torch.cat(originals).float(), torch.cat(views, 1).float(), torch.cat(numbers)
    )


def _mine(data: FoldBags, count: int) -> dict[str, Any]:
    """Choose tiles for each set of slides that the fold fits on, by that set's labels alone."""
    borrowed = None
    # Mining costs the square of the width, so it has a projection even where the methods have none.
    if not data.space.projection and data.size.width > 2 * NARROW:
        borrowed = _fit_projection(data, NARROW)
        data = replace(data, space=Space(borrowed))
    mined: dict[str, Any] = {}
    rng = np.random.default_rng(0)
    for index, slides in enumerate(data.fold.fitted):
        scorers = tile_scorers(data, slides)
        for place, slide in enumerate(slides):
            chosen = choose_tiles(scorers @ data.features(slide).float().T, count, rng)
            mined[f"{index}.{place}.rows"], mined[f"{index}.{place}.weights"] = chosen
        mined[f"{index}.scorers"] = (
            (scorers @ borrowed.axes.T if borrowed else scorers).cpu().numpy()
        )
    return mined


def tile_scorers(data: FoldBags, slides: Slides) -> Tensor:
    """Fit each output's linear scorer of tiles, (outputs, width), from the slides' labels."""
    sides = data.fold.task.sides(data.fold.targets_of(slides))
    return fit_scorers(lambda place: data.features(slides[place]), sides)
