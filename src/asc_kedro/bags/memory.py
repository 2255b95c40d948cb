"""One fold's bags, held on the device as far as they fit and read from disk beyond that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from asc_kedro.bags.padding import padded
from asc_kedro.bags.records import Bag, Bags
from asc_kedro.cohort.records import Fold
from asc_kedro.runtime.device import Device, release_freed_memory
from asc_kedro.runtime.memory import halvings
from asc_kedro.runtime.runner import Runtime

MEMORY_SHARE = 0.5
CHUNK = 8192


@dataclass(frozen=True)
class Standardiser:
    """Gives each feature zero mean and unit variance over the training slides' tiles."""

    mean: Tensor
    scale: Tensor

    def __call__(self, features: Tensor) -> Tensor:
        return features.to(torch.float32, copy=True).sub_(self.mean).div_(self.scale)


class FoldBags:
    """Loads lazily, so that it costs nothing when a fold's work is already stored."""

    def __init__(self, fold: Fold, bags: Bags, runtime: Runtime, standardise: bool = True) -> None:
        self._standardise = standardise
        self.fold, self.operations, self.runtime = fold, bags.operations, runtime
        self.bags: dict[str, Bag] = {slide: bags[fold.name][slide] for slide in fold.slides}
        self._held: dict[tuple[str, int | None], Tensor] = {}
        self._means: dict[tuple[str, int], Tensor] = {}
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

    def features(self, slide: str) -> Tensor:
        """Return the slide's embeddings as stored: (tiles, width), in fp16."""
        return self._hold((slide, None), lambda: self._read(slide, 0))

    def view(self, slide: str, view: int) -> Tensor:
        """Return a standardised view for training, padded and in 16 bits. View 0 is the original."""
        dtype = torch.bfloat16 if self.device.dtype == torch.bfloat16 else torch.float16

        limit = torch.finfo(torch.float16).max

        def standardised(tiles: Tensor) -> Tensor:
            return self.standardiser(tiles).clamp_(-limit, limit)

        return self._hold(
            (slide, view), lambda: padded(self._read(slide, view), dtype, standardised)
        )

    def mean(self, slide: str, view: int) -> Tensor:
        """Return the mean of a standardised view's tiles: (width,), in fp32."""
        if (slide, view) not in self._means:
            tiles = self.view(slide, view)[: self.bags[slide].summary.count]
            self._means[slide, view] = tiles.mean(0, dtype=torch.float32)
        return self._means[slide, view]

    @cached_property
    def standardiser(self) -> Standardiser:
        if not self._standardise:
            return Standardiser(*(torch.tensor([x], device=self.device.name) for x in (0.0, 1.0)))
        count, total, squares = 0, torch.zeros(()), torch.zeros(())
        for slide in self.fold.train:
            for chunk in self._read(slide, 0).split(CHUNK):
                tiles = chunk.double()
                count += len(tiles)
                total, squares = total + tiles.sum(0), squares + tiles.square().sum(0)
        mean = total / count
        spread = (squares / count - mean.square()).clamp(min=0).sqrt()
        # A feature that never varies in training must not be blown up where it does.
        scale = torch.where(spread > 1e-4 * spread.max(), spread, spread.max().clamp(min=1))
        return Standardiser(mean.float(), scale.float())

    def _read(self, slide: str, view: int) -> Tensor:
        features = self.bags[slide].features(self.operations[view - 1] if view else None)
        return torch.from_numpy(features).to(self.device.name)

    def _hold(self, key: tuple[str, int | None], load: Callable[[], Tensor]) -> Tensor:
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
            if tensor.is_cpu and tensor.nbytes > 2**20:
                release_freed_memory()
        return tensor
