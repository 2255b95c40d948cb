"""Reading tiles, and embedding their views."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import openslide
import simplejpeg
import tifffile
import torch

from asc_kedro.augment.settings import PUBLISHED, AugmentSettings
from asc_kedro.cohort.synthetic import GLASS, paint
from asc_kedro.encoders.embedding import Embedder
from asc_kedro.encoders.records import Encoder
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import fetch_encoder
from asc_kedro.runtime.cores import cores
from asc_kedro.runtime.runner import Runtime
from asc_kedro.slides.pixels import resize
from asc_kedro.slides.reader import TileReader
from asc_kedro.slides.records import Source, TiledSlide
from asc_kedro.slides.settings import TileSettings
from asc_kedro.slides.stage import tile_slides
from benchmarks.baselines.views import View, embed_views, read_region
from benchmarks.timing import Row, plain_device, seconds

SCANNED_TILE = 240


@contextmanager
def slide(
    shape: tuple[int, int], own_tile: int = 256, inexact: bool = False
) -> Iterator[tuple[TiledSlide, Runtime]]:
    """Make a slide of so many rows and columns of tiles, all synthetic tissue.

    In an `inexact` one they are at the second level, and the first is a pixel more than twice as large.
    """
    nothing = np.zeros((256, 256), bool)
    pixels = np.tile(paint(~nothing, nothing, nothing, np.random.default_rng(0)), (*shape, 1))
    options = {"tile": (own_tile,) * 2, "compression": "jpeg", "compressionargs": {"level": 70}}
    with TemporaryDirectory() as folder:
        path, runtime = Path(folder, "slide.tif"), Runtime(store=Path(folder))
        with tifffile.TiffWriter(path) as tiff:
            if inexact:
                finest = 2 * pixels.shape[0] + 1, 2 * pixels.shape[1] + 1, 3
                tiff.write(np.broadcast_to(pixels[0, 0], finest), **options)
            tiff.write(pixels, subfiletype=int(inexact), **options)
        del pixels
        source = Source(slide_id="s", path=path, mpp=0.25 if inexact else 0.5)
        yield tile_slides([source], TileSettings(), runtime).slides["s"], runtime


@contextmanager
def scanned_slide(tiles: int) -> Iterator[tuple[TiledSlide, Runtime]]:
    """Make a slide as Aperio's scanners do: a pyramid of JPEG tiles of 240 px, at 20x and mostly glass.

    Its top is a band of about so many of our tiles, which repeats one piece of synthetic tissue.
    """
    nothing = np.zeros((SCANNED_TILE,) * 2, bool)
    tissue = paint(~nothing, nothing, nothing, np.random.default_rng(0))
    across = 16 * math.ceil(math.sqrt(5 * tiles) / 15)
    rows = tiles * (256 / SCANNED_TILE) ** 2 / across
    encode = partial(simplejpeg.encode_jpeg, quality=70, colorsubsampling="420")
    with TemporaryDirectory() as folder:
        path, runtime = Path(folder, "slide.svs"), Runtime(store=Path(folder))
        with tifffile.TiffWriter(path) as tiff:
            for step in (1, 4, 16):
                shrunk = np.tile(resize(tissue, (SCANNED_TILE // step,) * 2), (step, step, 1))
                band, glass, side = (
                    encode(shrunk),
                    encode(np.full_like(shrunk, GLASS)),
                    across // step,
                )
                tiff.write(
                    (band if tile // side * step < rows else glass for tile in range(side**2)),
                    shape=(side * SCANNED_TILE, side * SCANNED_TILE, 3),
                    dtype="uint8",
                    tile=(SCANNED_TILE,) * 2,
                    compression="jpeg",
                    description="Aperio Image Library|MPP = 0.5",
                    metadata=None,
                )
        source = Source(slide_id="s", path=path)
        yield tile_slides([source], TileSettings(), runtime).slides["s"], runtime


def read_ours(own_tile: int, inexact: bool = False) -> float:
    def read() -> None:
        reader = TileReader(tiled)
        for batch in np.array_split(np.arange(tiled.tiling.count), 36):
            reader.read(batch)

    with slide((48, 48), own_tile, inexact) as (tiled, _):
        return seconds(read) / tiled.tiling.count


def read_baseline(own_tile: int, inexact: bool = False) -> float:
    def read() -> None:
        handle = openslide.OpenSlide(tiled.source.path)
        for x, y in tiled.coords():
            np.asarray(read_region(handle, x, y, 256, level=int(inexact)))

    with slide((48, 48), own_tile, inexact) as (tiled, _):
        return seconds(read, 1) / tiled.tiling.count


def views(ours: bool) -> float:
    on_gpu = torch.cuda.is_available()
    with slide((48, 48) if on_gpu else (2, 8)) as (tiled, runtime):
        feeding = {"crops": "whole", "interpolation": "bilinear"}
        settings = BackboneSettings(model="vit_small_patch16_224", pretrained=False, **feeding)
        entry = fetch_encoder(settings, runtime)
        encoder = Encoder(model="", method="frozen", entry=entry, augment=AugmentSettings())
        if ours:
            work = partial(Embedder(encoder, runtime).write, tiled, PUBLISHED, runtime.store)
        else:
            passes = [
                View(tiled.source.path, tiled.coords(), 256, name, 224)
                for name in (None, *PUBLISHED)
            ]
            model = encoder.network().network.to(plain_device())
            work = partial(embed_views, model, passes, workers=(cores() - 1) * on_gpu)
        return seconds(work, 2, warm=False) / (11 * tiled.tiling.count)


ROWS = [
    Row(
        "Reading a tile, file tiled at 256 px",
        partial(read_ours, 256),
        partial(read_baseline, 256),
        (4, None),
    ),
    Row(
        "Reading a tile, file tiled at 240 px",
        partial(read_ours, 240),
        partial(read_baseline, 240),
        (4, None),
    ),
    Row(
        "Reading a tile from a level whose downsample is not whole",
        partial(read_ours, 256, inexact=True),
        partial(read_baseline, 256, inexact=True),
        (4, None),
    ),
    Row(
        "One of a tile's 11 views, ViT-S/16 at 224",
        partial(views, True),
        partial(views, False),
        (2.5, None),
    ),
]
