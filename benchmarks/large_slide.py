"""Peak memory for a generated 100,000 x 100,000 px slide with one level, the hardest kind.

The encoder is tiny, so that what is measured lies beyond the model.

    python -m benchmarks.large_slide
"""

import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import simplejpeg
import tifffile

from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.cohort.synthetic import GLASS, paint
from asc_kedro.encoders.embedding import Embedder
from asc_kedro.encoders.records import Encoder
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import fetch_encoder
from asc_kedro.runtime.runner import Runtime
from asc_kedro.slides.records import Source
from asc_kedro.slides.settings import TileSettings
from asc_kedro.slides.stage import tile_slides

SIDE, ACROSS, TISSUE_ROWS = 100_000, 391, 60


def write(path: Path) -> None:
    nothing = np.zeros((256, 256), bool)
    pixels = paint(~nothing, nothing, nothing, np.random.default_rng(0))
    tissue, glass = (
        simplejpeg.encode_jpeg(each, colorsubsampling="420")
        for each in (pixels, np.full_like(pixels, GLASS))
    )
    tiles = (tissue if row < TISSUE_ROWS else glass for row in range(ACROSS) for _ in range(ACROSS))
    tifffile.imwrite(
        path,
        tiles,
        shape=(SIDE, SIDE, 3),
        dtype="uint8",
        tile=(256, 256),
        compression="jpeg",
        bigtiff=True,
    )


def main() -> None:
    with TemporaryDirectory() as folder:
        write(path := Path(folder, "slide.tif"))
        runtime = Runtime(store=Path(folder))
        entry = fetch_encoder(
            BackboneSettings(model="test_vit", pretrained=False, input_size=32), runtime
        )
        before, began = psutil.Process().memory_info().rss, time.perf_counter()
        slide = tile_slides(
            [Source(slide_id="s", path=path, mpp=0.5)], TileSettings(), runtime
        ).slides["s"]
        Embedder(
            Encoder(model="", method="frozen", entry=entry, augment=AugmentSettings()), runtime
        ).write(slide, (), Path(folder))
    beyond = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before) / 2**30
    print(
        f"{slide.tiling.count:,} tiles in {time.perf_counter() - began:.0f} s, {beyond:.2f} GiB beyond the model"
    )


if __name__ == "__main__":
    main()
