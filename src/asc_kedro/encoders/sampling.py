"""Samples of a fold's tiles: some to train an encoder on, and others to measure it on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asc_kedro.cohort.records import Fold
from asc_kedro.runtime.arrays import Integers, Pixels
from asc_kedro.slides.reader import TileReader
from asc_kedro.slides.records import TiledSlide, Tiles

MAX_SLIDES = 64
"""A sample opens no more slides than this."""
RESERVED = 16
"""Without validation slides, one training tile in so many is kept for measuring."""


@dataclass(frozen=True)
class TileSet:
    """Slides' tiles: all, or only those that are `reserved` or are not."""

    slides: Sequence[TiledSlide]
    reserved: bool | None = None

    @property
    def identity(self) -> object:
        return [slide.identity for slide in self.slides], self.reserved

    @property
    def size(self) -> int:
        return self.slides[0].tiling.grid.size

    def __len__(self) -> int:
        return sum(len(self._indices(slide)) for slide in self.slides)

    def sample(
        self, count: int, rng: np.random.Generator, opened: dict[object, TileReader] | None = None
    ) -> Pixels:
        """Read up to `count` tiles in random order, as evenly from the slides as their sizes allow.

        Slides stay open in `opened` for the next sample, since opening one costs as much as many tiles.
        """
        opened = {} if opened is None else opened
        chosen = [self.slides[i] for i in rng.permutation(len(self.slides)).tolist()]
        if len(self) > count:
            chosen = chosen[:MAX_SLIDES]
        chosen.sort(key=lambda slide: slide.tiling.count)
        tiles: list[Pixels] = []
        for done, slide in enumerate(chosen):
            picked = np.sort(rng.permutation(self._indices(slide))[: count // (len(chosen) - done)])
            count -= len(picked)
            if len(picked):
                reader = opened.get(slide.identity) or TileReader(slide, scattered=True)
                if reader.is_light and len(opened) < MAX_SLIDES:
                    opened[slide.identity] = reader
                tiles += list(reader.read(picked)[0])
        return np.stack([tiles[index] for index in rng.permutation(len(tiles))])

    def _indices(self, slide: TiledSlide) -> Integers:
        indices = np.arange(slide.tiling.count)
        if self.reserved is None:
            return indices
        # The first tile is a corner's, and a slide of one tile must keep it for training.
        return np.asarray(indices[(indices % RESERVED == 1) == self.reserved])


def split_tiles(fold: Fold, tiles: Tiles) -> tuple[TileSet, TileSet]:
    """Return the tiles to train on, and tiles to measure on. Neither is a test slide's."""
    train = [tiles.slides[slide] for slide in fold.train]
    if validation := [tiles.slides[slide] for slide in fold.check if slide not in fold.train]:
        return TileSet(train), TileSet(validation)
    return TileSet(train, reserved=False), TileSet(train, reserved=True)
