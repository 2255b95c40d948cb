"""Learning a fold's space from its training slides alone."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import torch
from torch import Tensor

from asc_kedro.bags.hdf5 import FORMAT_KEY, new_file
from asc_kedro.bags.records import BagSize
from asc_kedro.cohort.records import Fold
from asc_kedro.runtime.records import FORMAT
from asc_kedro.runtime.workers.load import Load
from asc_kedro.space.fold_bags import SAMPLE, FoldBags, Pool, pooled
from asc_kedro.space.miner import Miner
from asc_kedro.space.projection import Projection
from asc_kedro.space.settings import Reduction
from asc_kedro.space.space import Space
from asc_kedro.space.stain import STAIN_OPERATIONS, Stain
from asc_kedro.space.views import ViewMap

MOST_VIEWED = 8192
"""A view map is fitted on about so many tiles, equally many of each training slide."""
SPREAD = 1.7
"""Of a projected value. Networks then learn as fast from 128 of them as from 384 standardised ones."""
FITTING_PASSES, READING_PRODUCTS, MINING_PRODUCTS = 12, 70, 500
"""Rough costs, in products: for each direction of a sampled value, and for each value read or mined."""


def learn_space(data: FoldBags, settings: Reduction, narrowed: Path | None = None) -> FoldBags:
    """Return the bags in a space with the parts that they are large enough to need.

    Projected bags are written to the file `narrowed`, if one is named.
    """
    stain = _fit_stain(data) if settings.damp_stain else None
    if (directions := settings.directions(data.size)) or stain:
        data = replace(data, space=Space(_fit_projection(data, directions, stain), stain))
    if directions and narrowed:
        _write_narrowed(data, narrowed)
        data = replace(data, narrowed=narrowed)
    train, space = [data.bags[slide] for slide in data.fold.train], data.space
    if directions:
        space = replace(space, scale=_unwhitening(data.sample()))
    if data.operations and any(bag.sample for bag in train):
        originals, views, numbers = _viewed(data, data.operations, data.project)
        space = replace(space, view_map=ViewMap.fit(originals, views, numbers))
    data.move_to(space)
    count = settings.bag_tiles
    is_large = count != "all" and any(bag.summary.count > count for bag in train)
    is_placed = settings.context and all(map(data.places, data.fold.train))
    if is_large or is_placed:
        miner = Miner(data)
        space = replace(space, context=miner.context() if is_placed else 0)
        if is_large:
            space = replace(space, mined=miner.choose(int(count)), is_focal=miner.is_focal())
    data.move_to(replace(space, scale=None) if space.is_focal else space)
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


def _fit_stain(data: FoldBags) -> Stain | None:
    if not (operations := [name for name in data.operations if name in STAIN_OPERATIONS]):
        return None
    return Stain.fit(*_viewed(data, operations, lambda embeddings: embeddings)[:2])


def _fit_projection(data: FoldBags, directions: int | None, stain: Stain | None) -> Projection:
    wanted, parts = max(1, SAMPLE // len(data.fold.train)), []
    for bag in (data.bags[slide] for slide in data.fold.train):
        evenly = slice(None, None, max(1, round(bag.summary.count / wanted)))
        parts.append(torch.from_numpy(bag.features(rows=evenly)))
    return Projection.fit(torch.cat(parts).to(data.device.name), directions, stain)


def _unwhitening(tiles: Tensor) -> Tensor:
    """Give the scale that returns projected directions to their own spreads, the squares of their present ones."""
    spreads = tiles.float().std(0).nan_to_num(1).clamp(min=1e-3)
    scale: Tensor = spreads.pow(4).mean().sqrt() / (SPREAD * spreads)
    return scale


def _write_narrowed(data: FoldBags, path: Path) -> None:
    """Each wide bag is read once for a fold, so what methods need of its full width is kept too."""
    with new_file(path) as file:
        file.attrs[FORMAT_KEY] = FORMAT
        for number, slide in enumerate(data.fold.slides):
            embeddings = data.embeddings(slide)
            file[f"tiles/{number}"] = data.project(embeddings).cpu().numpy()
            for pool in get_args(Pool):
                file[f"{pool}/{number}"] = pooled(embeddings, pool).cpu().numpy()


def _viewed(
    data: FoldBags, operations: Sequence[str], convert: Callable[[Tensor], Tensor]
) -> tuple[Tensor, Tensor, Tensor]:
    """Gather training tiles that have true views, (tiles, width), those views, and their slides' numbers."""
    slides, wanted = [], max(1, MOST_VIEWED // len(data.fold.train))
    for bag in (data.bags[slide] for slide in data.fold.train):
        views = bag.viewed(operations, max(1, len(bag.viewed_rows()) // wanted))
        slides.append(torch.stack(list(map(convert, torch.from_numpy(views).to(data.device.name)))))
    numbers = np.repeat(np.arange(len(slides)), [views.shape[1] for views in slides])
    joined = torch.cat(slides, 1).float()
    return joined[0], joined[1:], torch.from_numpy(numbers).to(data.device.name)
