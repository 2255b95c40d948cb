"""Time predicting a slide of 1,024 tiles, heatmap included, against only tiling and embedding it.

python -m benchmarks.prediction MODEL
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from asc_kedro.api import predict
from asc_kedro.cohort.synthetic import paint, write_slide
from asc_kedro.encoders.bagging import Request, make_bags
from asc_kedro.model.model import Model
from asc_kedro.model.opening import read_card
from asc_kedro.runtime.runner import Runtime
from asc_kedro.slides.records import Source
from asc_kedro.slides.stage import tile_slides
from benchmarks.timing import seconds


def main(folder: Path) -> None:
    tiles = read_card(folder).tiles
    nothing = np.zeros((4 * tiles.size,) * 2, bool)

    def embed() -> None:
        with TemporaryDirectory() as store:
            runtime = Runtime(store=Path(store))
            tiled = tile_slides([Source(slide_id="s", path=path)], tiles, runtime)
            make_bags([Request(model.encoder, "s")], tiled, runtime)

    with TemporaryDirectory() as scratch:
        model = Model(folder, Runtime(store=Path(scratch, "store")))
        pixels = np.tile(paint(~nothing, nothing, nothing, np.random.default_rng(0)), (8, 8, 1))
        write_slide(path := Path(scratch, "slide.tif"), pixels, tiles.mpp)
        embedding = seconds(embed, 2)
        predicting = seconds(lambda: predict(folder, path, Path(scratch, "out")), 2)
    print(
        f"Embedding {embedding:.2f} s, predicting {predicting:.2f} s: {predicting / embedding:.2f} times"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
