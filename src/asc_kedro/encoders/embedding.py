"""Embedding a slide: all of a tile's views from one decode, into a bag file."""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from asc_kedro.augment.corruptions import corrupt
from asc_kedro.augment.operations import apply, staged, to_images
from asc_kedro.augment.settings import Operation
from asc_kedro.bags.hdf5 import write_bag
from asc_kedro.bags.records import BAG, ROWS, SUMMARY, Bag, BagSummary
from asc_kedro.encoders.records import Encoder
from asc_kedro.runtime.arrays import Integers, Pixels, write_arrays
from asc_kedro.runtime.memory import reduced
from asc_kedro.runtime.prefetch import prefetch
from asc_kedro.runtime.progress import progress
from asc_kedro.runtime.runner import Runtime
from asc_kedro.slides.formats import SlideError
from asc_kedro.slides.pixels import check_corruption
from asc_kedro.slides.reader import TileReader
from asc_kedro.slides.records import TiledSlide

if TYPE_CHECKING:
    from asc_kedro.encoders.network import TileEncoder

CPU_BATCH_PIXELS = 16 * 224**2
GPU_BATCH_PIXELS = 512 * 224**2

View = tuple[Operation | None, float]
"""An operation and its magnitude. Without an operation, the tile as it is."""


class Embedder:
    """Loads its network at first use, so that it costs nothing when all bags are stored."""

    def __init__(self, encoder: Encoder, runtime: Runtime) -> None:
        self.encoder, self._runtime = encoder, runtime

    @cached_property
    def network(self) -> "TileEncoder":
        return self.encoder.network().place(self._runtime.hardware)

    @torch.inference_mode()
    def embed(self, pixels: Pixels | Tensor, views: Sequence[View]) -> Tensor:
        """Shapes: pixels (tiles, side, side, 3); result (views, tiles, width)."""
        parts = []
        for batch in self._batches(len(pixels), pixels.shape[1]):
            images = to_images(pixels[batch[0] : batch[-1] + 1], self._runtime.hardware.name)
            parts.append(torch.stack([self.network(self._view(images, *view)) for view in views]))
        return torch.cat(parts, 1)

    def write(
        self,
        slide: TiledSlide,
        operations: Sequence[Operation],
        folder: Path,
        given: Bag | None = None,
        corruption: int | None = None,
    ) -> None:
        """Write the slide's bag into `folder`. The next batch is read while one is embedded.

        With a `given` bag of the same tiles, only the views are ours. `corruption` is a seed.
        """
        reader, grid, found = TileReader(slide), slide.tiling.grid, slide.tiling.count
        batches, theirs = self._batches(found, grid.size), given.features() if given else None
        wanted: list[View] = [(None, 0), *((operation, 1) for operation in operations)]

        def read(batch: Integers) -> tuple[Tensor, Integers]:
            pixels, readable = reader.read(batch)
            if corruption is not None:
                for place, index in enumerate(batch[readable].tolist()):
                    key = [corruption, int(slide.content, 16), index]
                    pixels[place] = corrupt(pixels[place], np.random.default_rng(key))
            return staged(pixels, self._runtime.hardware.name), batch[readable]

        with write_bag(folder / BAG, operations) as bag, progress("Tiles", found) as advance:
            for pixels, indices in prefetch(read, batches):
                if len(pixels):
                    views = self.embed(pixels, wanted[1:] if given else wanted).cpu().numpy()
                    if theirs is not None:
                        views = np.concatenate([theirs[None, indices], views])
                    bag.append(views, reader.coords[indices])
                advance(len(pixels))
            check_corruption(found - bag.count, bag.count)
            made = {"augment": self.encoder.augment.model_dump_json()} if operations else {}
            bag.describe(grid, backbone=self.encoder.signature, **made)
        BagSummary(
            count=bag.count,
            width=views.shape[2],
            operations=tuple(operations),
            span=grid.span,
            corrupt=found - bag.count,
        ).write(folder / SUMMARY)

    def write_sample(self, slide: TiledSlide, bag: Bag, count: int, folder: Path) -> None:
        """Write the views of some of a bag's tiles, drawn at random, as a small bag with its rows."""
        rng, reader = np.random.default_rng(int(slide.content, 16)), TileReader(slide)
        rows: Integers = np.sort(rng.permutation(bag.summary.count)[:count])
        indices = rows
        if bag.summary.corrupt and (coords := bag.coords()) is not None:
            indices = reader.indices_of(coords[rows])
        operations, features, kept = self.encoder.augment.operations, bag.features(), []
        with write_bag(folder / BAG, operations) as sample:
            for batch in self._batches(len(rows), slide.tiling.grid.size):
                pixels, readable = reader.read(indices[batch])
                if len(read := batch[readable]):
                    views = self.embed(pixels, [(name, 1) for name in operations]).cpu().numpy()
                    originals = features[None, rows[read]]
                    sample.append(np.concatenate([originals, views]), reader.coords[indices[read]])
                    kept += rows[read].tolist()
            if not kept:
                raise SlideError("none of the tiles drawn for its views could be decoded")
            made = self.encoder.augment.model_dump_json()
            sample.describe(slide.tiling.grid, backbone=self.encoder.signature, augment=made)
        write_arrays(folder / ROWS, {"rows": np.array(kept)})

    def _view(self, images: Tensor, operation: Operation | None, magnitude: float) -> Tensor:
        return apply(images, operation, magnitude, self.encoder.augment) if operation else images

    def _batches(self, count: int, tile_size: int) -> list[Integers]:
        pixels = reduced(GPU_BATCH_PIXELS if self._runtime.hardware.is_gpu else CPU_BATCH_PIXELS)
        size = max(1, pixels // max(self.network.architecture.input_size, tile_size // 2) ** 2)
        return np.array_split(np.arange(count), math.ceil(count / size))
