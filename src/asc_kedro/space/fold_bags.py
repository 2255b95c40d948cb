"""One fold's bags in its space, held on the device as far as they fit and read again beyond that."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from asc_kedro.bags.arrays import ArrayBag
from asc_kedro.bags.hdf5 import read_datasets
from asc_kedro.bags.padding import cached_rows, padded
from asc_kedro.bags.records import Bag, BagSize
from asc_kedro.cohort.records import Fold
from asc_kedro.runtime.arrays import Integers
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.memory import halvings
from asc_kedro.runtime.process import release_freed_memory
from asc_kedro.space.mining import Chosen
from asc_kedro.space.places import Places
from asc_kedro.space.projection import LARGEST_HALF
from asc_kedro.space.space import Space
from asc_kedro.space.standardiser import Standardiser

MEMORY_SHARE = 0.5
LARGE_BYTES = 2**22
SAMPLE = 12_288
"""What is fitted to tiles without labels takes about so many, equally many of each training slide."""

Pool = Literal["mean", "max"]
Slides = tuple[str, ...]


def pooled(features: Tensor, pool: Pool) -> Tensor:
    """Reduce a bag to one vector, (1, width), in fp32."""
    if pool == "mean":
        sums = [part.float().sum(0) for part in features.split(cached_rows(features))]
        return torch.stack(sums).sum(0, keepdim=True) / len(features)
    return features.amax(0, keepdim=True).float()


@dataclass
class FoldBags:
    """All that a method is fitted on. `bags` are by slide, and may lie on disk or in memory.

    `narrowed` is a file of the bags already projected and pooled, by their place among the fold's slides.
    """

    fold: Fold
    bags: Mapping[str, Bag | ArrayBag]
    device: Device
    operations: tuple[str, ...] = ()
    standardise: bool = True
    space: Space = field(default_factory=Space)
    narrowed: Path | None = None

    def __post_init__(self) -> None:
        self._held: dict[Hashable, Tensor] = {}
        self._remembered: dict[Hashable, Any] = {}
        self._held_bytes, self._budget, self._halvings = 0, 0.0, -1

    @property
    def size(self) -> BagSize:
        summaries = [self.bags[slide].summary for slide in self.fold.train]
        tiles = fmean(summary.count for summary in summaries)
        return BagSize(tiles, summaries[0].width, len(self.operations))

    def embeddings(self, slide: str, operation: str | None = None) -> Tensor:
        """Read the slide's embeddings, or their true views, at full width: (tiles, width), in fp16."""
        return torch.from_numpy(self.bags[slide].features(operation)).to(self.device.name)

    def project(self, embeddings: Tensor) -> Tensor:
        return self.space.projection(embeddings) if self.space.projection else embeddings

    def features(self, slide: str) -> Tensor:
        """Return all of the slide's tiles, projected if the fold has a projection, in fp16."""
        return self._hold(slide, partial(self._read, slide))

    def pooled(self, slide: str, pool: Pool) -> Tensor:
        """Return the slide's embeddings at full width, pooled to (1, width)."""
        if self.narrowed:
            return self._hold((slide, pool), partial(self._narrowed, slide, pool))
        whole = self.embeddings if self.space.projection else self.features
        return self._hold((slide, pool), lambda: pooled(whole(slide), pool))

    def places(self, slide: str) -> Places | None:
        def read() -> Places | None:
            coords = self.bags[slide].coords()
            return None if coords is None else Places(coords, self.space.context)

        return self.remember(("places", slide, self.space.context), read)

    def chosen(self, slides: Slides) -> list[Chosen]:
        """Give each slide's rows to learn from. They were chosen by these slides' labels alone."""
        if not (mined := self.space.mined):
            counts = [self.bags[slide].summary.count for slide in slides]
            return [Chosen(np.arange(count), np.ones(count)) for count in counts]
        names = [f"{self.fold.fitted.index(slides)}.{place}" for place in range(len(slides))]
        return [Chosen(mined[f"{name}.rows"], mined[f"{name}.weights"]) for name in names]

    def scorers(self, slides: Slides) -> Tensor | None:
        """Give the linear scorers that chose these slides' tiles, (outputs, width), if any did."""
        if not self.space.mined:
            return None
        scorers = self.space.mined[f"{self.fold.fitted.index(slides)}.scorers"]
        return torch.from_numpy(scorers).to(self.device.name)

    def views(self, slides: Slides) -> Callable[[int, int], Tensor]:
        """Return what gives a view of a slide's chosen tiles, by the slide's place and the view's.

        That is standardised, padded and in 16 bits. View 0 is the original.
        """
        dtype = torch.bfloat16 if self.device.dtype == torch.bfloat16 else torch.float16
        chosen = self.chosen(slides) if self.space.mined else None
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
        """A projection has centred and scaled already."""
        identity = Standardiser.identity(self.device.name)
        if self.space.scale is not None:
            return Standardiser(identity.mean, self.space.scale)
        if not self.standardise or self.space.projection:
            return identity
        return Standardiser.fit(map(self._read, self.fold.train))

    def sample(self) -> Tensor:
        """Take some of the training slides' tiles, as `features` gives them."""
        wanted = max(1, SAMPLE // len(self.fold.train))
        bags = map(self.features, self.fold.train)
        return torch.cat([bag[:: max(1, len(bag) // wanted)].clone() for bag in bags])

    def move_to(self, space: Space) -> None:
        """Take a space with the same projection, and keep the bags that have been read."""
        self.space = space
        vars(self).pop("standardiser", None)

    def remember[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Compute something small once, for all the methods that are fitted on these bags."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        value: Value = self._remembered[key]
        return value

    def _view(self, slide: str, view: int, rows: Integers | slice) -> Tensor:
        """Give the rows' true views where the bag has them, and else predicted ones."""
        bag = self.bags[slide]
        if view and not bag.sample:
            return self.project(self.embeddings(slide, self.operations[view - 1])[rows])
        originals = (self.features if self.space.mined else self._read)(slide)[rows]
        if not view:
            return originals
        assert self.space.view_map
        tiles = self.space.view_map(originals.float(), view - 1)
        _, places, sampled = np.intersect1d(
            np.arange(bag.summary.count)[rows], bag.viewed_rows(), return_indices=True
        )
        if len(places):
            true = self.embeddings(slide, self.operations[view - 1])[sampled.tolist()]
            tiles[places.tolist()] = self.project(true).float()
        return tiles

    def _read(self, slide: str) -> Tensor:
        if self.narrowed:
            return self._narrowed(slide, "tiles")
        return self.project(self.embeddings(slide))

    def _narrowed(self, slide: str, group: str) -> Tensor:
        assert self.narrowed
        name = f"{group}/{self._numbers[slide]}"
        return torch.from_numpy(read_datasets(self.narrowed, [name])[name]).to(self.device.name)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {slide: number for number, slide in enumerate(self.fold.slides)}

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
