"""One fold's bags in its space, held on the device as far as they fit and read from disk beyond that."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from asc_kedro.bags.hdf5 import read_datasets
from asc_kedro.bags.padding import cached_rows, padded
from asc_kedro.bags.records import Bag, Bags
from asc_kedro.cohort.records import Fold
from asc_kedro.runtime.arrays import Integers, read_arrays
from asc_kedro.runtime.device import Device, release_freed_memory
from asc_kedro.runtime.memory import halvings
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.space.mining import Chosen
from asc_kedro.space.projection import LARGEST_HALF, Projection
from asc_kedro.space.standardiser import Standardiser
from asc_kedro.space.views import ViewMap

MEMORY_SHARE = 0.5
LARGE_BYTES = 2**22
VIEW_REVISION = 1
NARROWED, CHOSEN = "bags.h5", "rows.safetensors"
MOST_VIEWED = 8192
"""A view map is fitted on about so many tiles at most."""

Pool = Literal["mean", "max"]


class Reduced(NamedTuple):
    """A fold's stored projection, its projected bags, and its chosen tiles. Small bags need none."""

    projection: Entry | None = None
    narrowed: Entry | None = None
    chosen: Entry | None = None


def pooled(features: Tensor, pool: Pool) -> Tensor:
    """Reduce a bag to one vector, (1, width), in fp32."""
    if pool == "mean":
        sums = [part.float().sum(0) for part in features.split(cached_rows(features))]
        return torch.stack(sums).sum(0, keepdim=True) / len(features)
    return features.amax(0, keepdim=True).float()


class FoldBags:
    """Loads lazily, so that it costs nothing when a fold's work is already stored."""

    def __init__(
        self,
        fold: Fold,
        bags: Bags,
        runtime: Runtime,
        standardise: bool = True,
        reduced: Reduced = Reduced(),  # noqa: B008
    ) -> None:
        self._standardise, self.reduced = standardise, reduced
        self.fold, self.operations, self.runtime = fold, bags.operations, runtime
        self.bags: dict[str, Bag] = {slide: bags[fold.name][slide] for slide in fold.slides}
        self._held: dict[Hashable, Tensor] = {}
        self._held_bytes, self._budget, self._halvings = 0, 0.0, -1

    @property
    def device(self) -> Device:
        return self.runtime.hardware

    def identity(self, slides: Sequence[str], labelled: bool = True) -> list[object]:
        """Describe slides for a recipe: their bags' content and, if asked, their targets."""
        return [
            (self.bags[slide].entry.digest, self.fold.targets[slide] if labelled else None)
            for slide in slides
        ]

    @property
    def space_identity(self) -> list[object]:
        """Describe, for a recipe, the projection and the chosen tiles."""
        return [entry and entry.digest for entry in (self.reduced.projection, self.reduced.chosen)]

    @property
    def views_identity(self) -> list[object]:
        """Describe, for a recipe, the training slides' views, true and predicted."""
        samples = [self.bags[slide].sample for slide in self.fold.train]
        return [self.operations, [sample and sample.digest for sample in samples], VIEW_REVISION]

    def embeddings(self, slide: str, operation: str | None = None) -> Tensor:
        """Read the slide's embeddings, or their true views, at full width: (tiles, width), in fp16."""
        return torch.from_numpy(self.bags[slide].features(operation)).to(self.device.name)

    def features(self, slide: str) -> Tensor:
        """Return all of the slide's tiles, projected if the fold has a projection, in fp16."""
        return self._hold(slide, partial(self._read, slide))

    def pooled(self, slide: str, pool: Pool) -> Tensor:
        """Return the slide's embeddings at full width, pooled to (1, width)."""
        if self.reduced.narrowed:
            return self._hold((slide, pool), partial(self._narrowed, slide, pool))
        return self._hold((slide, pool), lambda: pooled(self.features(slide), pool))

    def chosen(self, slides: tuple[str, ...]) -> list[Chosen]:
        """Give each slide's rows to learn from. They were chosen by these slides' labels alone."""
        if not self.reduced.chosen:
            counts = [self.bags[slide].summary.count for slide in slides]
            return [Chosen(np.arange(count), np.ones(count)) for count in counts]
        names = [f"{self.fold.fitted.index(slides)}.{place}" for place in range(len(slides))]
        return [
            Chosen(self._mined[f"{name}.rows"], self._mined[f"{name}.weights"]) for name in names
        ]

    def scorers(self, slides: tuple[str, ...]) -> Tensor | None:
        """Give the linear scorers that chose these slides' tiles, (outputs, width), if any did."""
        if not self.reduced.chosen:
            return None
        scorers = self._mined[f"{self.fold.fitted.index(slides)}.scorers"]
        return torch.from_numpy(scorers).to(self.device.name)

    def views(self, slides: tuple[str, ...]) -> Callable[[int, int], Tensor]:
        """Return what gives a view of a slide's chosen tiles, by the slide's place and the view's.

        That is standardised, padded and in 16 bits. View 0 is the original.
        """
        dtype = torch.bfloat16 if self.device.dtype == torch.bfloat16 else torch.float16
        chosen = self.chosen(slides) if self.reduced.chosen else None
        choice = self.fold.fitted.index(slides) if chosen else None

        def standardised(tiles: Tensor) -> Tensor:
            return self.standardiser(tiles).clamp_(-LARGEST_HALF, LARGEST_HALF)

        def load(place: int, view: int) -> Tensor:
            rows = chosen[place].rows if chosen else slice(None)
            return padded(self._view(slides[place], view, rows), dtype, standardised)

        return lambda place, view: self._hold(
            (slides[place], view, choice), lambda: load(place, view)
        )

    @cached_property
    def standardiser(self) -> Standardiser:
        """A projection has standardised already."""
        if not self._standardise or self.reduced.projection:
            return Standardiser.identity(self.device.name)
        return Standardiser.fit(map(self._read, self.fold.train))

    def view_map_job(self) -> Job | None:
        """Describe the fit of the view map, unless the training slides have all their views."""
        bags = [self.bags[slide] for slide in self.fold.train]
        if not self.operations or not any(bag.sample for bag in bags):
            return None
        inputs = {
            "slides": self.identity(self.fold.train, labelled=False),
            "views": self.views_identity,
            "projection": self.reduced.projection and self.reduced.projection.digest,
        }
        return Job("view_maps", VIEW_REVISION, inputs, self._fit_view_map)

    @cached_property
    def _mined(self) -> dict[str, Any]:
        assert self.reduced.chosen
        return read_arrays(self.reduced.chosen.folder / CHOSEN)

    @cached_property
    def _view_map(self) -> ViewMap:
        job = self.view_map_job()
        assert job
        return ViewMap.load(self.runtime.artifacts.fetch(job).folder, self.device.name)

    @cached_property
    def _project(self) -> Callable[[Tensor], Tensor]:
        entry = self.reduced.projection
        return Projection.load(entry.folder, self.device.name) if entry else lambda tiles: tiles

    def _fit_view_map(self, folder: Path) -> None:
        originals, views, places = [], [], []
        each = max(1, MOST_VIEWED // len(self.fold.train))
        for place, slide in enumerate(self.fold.train):
            rows = self.bags[slide].viewed_rows()
            kept = slice(None, None, max(1, len(rows) // each))
            originals.append(self._read(slide)[rows[kept]])
            true = [self._project(self.embeddings(slide, name)[kept]) for name in self.operations]
            views.append(torch.stack(true))
            places.append(torch.full((len(originals[-1]),), place, device=self.device.name))
        ViewMap.fit(
            torch.cat(originals).float(), torch.cat(views, 1).float(), torch.cat(places)
        ).save(folder)

    def _view(self, slide: str, view: int, rows: Integers | slice) -> Tensor:
        """Give the rows' true views where the bag has them, and else predicted ones."""
        bag = self.bags[slide]
        if view and not bag.sample:
            return self._project(self.embeddings(slide, self.operations[view - 1])[rows])
        originals = (self.features if self.reduced.chosen else self._read)(slide)[rows]
        if not view:
            return originals
        tiles = self._view_map(originals.float(), view - 1)
        _, places, sampled = np.intersect1d(
            np.arange(bag.summary.count)[rows], bag.viewed_rows(), return_indices=True
        )
        if len(places):
            true = self.embeddings(slide, self.operations[view - 1])[sampled]
            tiles[places] = self._project(true).float()
        return tiles

    def _read(self, slide: str) -> Tensor:
        return self._narrowed(slide, "tiles") if self.reduced.narrowed else self.embeddings(slide)

    def _narrowed(self, slide: str, group: str) -> Tensor:
        assert self.reduced.narrowed
        name = f"{group}/{self.bags[slide].entry.digest}"
        values = read_datasets(self.reduced.narrowed.folder / NARROWED, [name])[name]
        return torch.from_numpy(values).to(self.device.name)

    def _hold(self, key: Hashable, load: Callable[[], Tensor]) -> Tensor:
        if self._halvings != halvings():
            self._held, self._held_bytes, self._halvings = {}, 0, halvings()
            self._budget = MEMORY_SHARE * self.device.free_memory()
        # First come, first held: training visits bags in turn, where evicting would always miss.
        if key in self._held:
            return self._held[key]
        tensor = load()
        if self._held_bytes + tensor.nbytes <= self._budget:
            self._held[key] = tensor
            self._held_bytes += tensor.nbytes
            if tensor.is_cpu and tensor.nbytes > LARGE_BYTES:
                release_freed_memory()
        return tensor
