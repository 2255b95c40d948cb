"""Measure a GPU: single steps, embedding, training the backbone, and whole studies.

python -m benchmarks.gpu [PART ...]    all parts, or those named
python -m benchmarks.gpu small         the same code on tiny inputs, which needs no GPU
"""

import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from asc_kedro.augment.settings import PUBLISHED, AugmentSettings
from asc_kedro.encoders.embedding import Embedder
from asc_kedro.encoders.records import Encoder
from asc_kedro.encoders.sampling import TileSet
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import fetch_encoder
from asc_kedro.encoders.training.loop import batches
from asc_kedro.encoders.training.plan import plan_training
from asc_kedro.encoders.training.trainer import Trainer
from asc_kedro.runtime.process import claim
from asc_kedro.runtime.progress import quiet_bars
from asc_kedro.slides.reader import TileReader
from benchmarks import inc, mil
from benchmarks.cohorts import Shape, kedro_run, new_project
from benchmarks.scale import PAPER
from benchmarks.slides import scanned_slide
from benchmarks.timing import seconds

FEATURES = Shape(60, 8000, 1536, operations=0, splits=("",))
TRAINING_SLIDES = 40
AS_PUBLISHED = "mil.epochs=200,mil.width=all,mil.bag_tiles=all"
TINY = "mil.epochs=1,mil.seeds=1,search.trials=2"

Rows = Iterator[tuple[str, str]]


def dsmil(small: bool) -> Rows:
    for tiles in (8,) if small else (7900, 100):
        ours, plain = mil.ours(tiles, 384, 40), mil.baseline(tiles, 384)
        yield (
            f"DSMIL step a model, {tiles:,} x 384, 40 in lockstep",
            f"{1e6 * ours:.1f} microseconds, {plain / ours:.0f}x one at a time",
        )


def retrieval(small: bool) -> Rows:
    tiles, count = (100, 1000) if small else (10_000, 100_000)
    taken = inc.search(True, tiles, count, 384)
    yield f"INC, {tiles:,} tiles against {count:,} x 384", f"{1000 * taken:.1f} ms"


def embedding(small: bool) -> Rows:
    with scanned_slide(4 if small else 8000) as (tiled, runtime):
        count, reader = tiled.tiling.count, TileReader(tiled)
        parts = np.array_split(np.arange(count), 1 + count // 512)
        taken = seconds(lambda: [len(reader.read(part)) for part in parts], 1, False)
        yield "Reading a slide", f"{count / taken:,.0f} tiles/s"
        entry = fetch_encoder(_backbone(small), runtime)
        encoder = Encoder(model="", method="frozen", entry=entry, augment=AugmentSettings())
        for precision, operations in (("auto", ()), ("auto", PUBLISHED), ("fp16", PUBLISHED)):
            embedder = Embedder(encoder, runtime.model_copy(update={"precision": precision}))
            embedder.embed(reader.read(parts[0])[0], [(name, 1) for name in (None, *operations)])
            taken = seconds(lambda: embedder.write(tiled, operations, runtime.store), 1, False)  # noqa: B023
            views = 1 + len(operations)
            yield (
                f"Embedding a slide, {views} views a tile, precision {precision}",
                f"{views * count / taken:,.0f} views/s",
            )


def training(small: bool) -> Rows:
    """Time each phase of dino_asc, with its tiles read as in a study. One file serves as every slide."""
    settings = _backbone(small, method="dino_asc", steps=2 if small else 60, distil_share=1)
    with scanned_slide(4 if small else 8000) as (tiled, runtime):
        count = 2 if small else TRAINING_SLIDES
        tiles = TileSet([tiled.model_copy(update={"content": f"{n:x}"}) for n in range(count)])
        start = fetch_encoder(settings, runtime)
        for plan in plan_training(settings, AugmentSettings(), len(tiles), start, runtime.machine):
            trainer = Trainer(start.folder, plan, runtime.hardware)
            feed = batches(tiles, plan, 0, runtime.hardware.name)
            trainer.step(next(feed))
            watch = watch_gpu()
            taken = seconds(lambda: list(map(trainer.step, feed)), 1, False)  # noqa: B023
            rate = (plan.steps - 1) * plan.batch_size / taken
            yield f"Training the backbone, {plan.objective}", f"{rate:,.0f} tiles/s, {busy(watch)}"


def study(small: bool) -> Rows:
    shape = replace(FEATURES, tiles=20, width=32) if small else FEATURES
    with TemporaryDirectory() as folder:
        cost = kedro_run(new_project(shape, Path(folder)), *["--params", TINY] * small)
    yield f"A default study of {shape} features, to its report", f"{cost.seconds:.0f} s"


def search(small: bool) -> Rows:
    """Leave importing the features out, which a study on slides does not do."""
    shape, params = (replace(PAPER, tiles=20), TINY) if small else (PAPER, AS_PUBLISHED)
    with TemporaryDirectory() as folder:
        project = new_project(shape, Path(folder))
        kedro_run(project, "--pipeline=preprocessing", "--params", params)
        cost = kedro_run(project, "--pipeline=search", "--params", params)
    yield f"The search on {shape}, with {params}", f"{cost.seconds:.0f} s"


def watch_gpu() -> subprocess.Popen | None:
    if not torch.cuda.is_available():
        return None
    gpu = f"--id=GPU-{torch.cuda.get_device_properties(0).uuid}"
    query = ["--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "--loop-ms=200"]
    return subprocess.Popen(["nvidia-smi", gpu, *query], stdout=subprocess.PIPE, text=True)


def busy(watch: subprocess.Popen | None) -> str:
    if not watch:
        return "no GPU"
    watch.terminate()
    shares = [int(line) for line in watch.communicate()[0].split() if line.isdigit()]
    return f"{statistics.mean(shares):.0f}% busy" if shares else "no reading of its load"


def _backbone(small: bool, **training: object) -> BackboneSettings:
    """The default encoder's architecture and feeding, with random weights."""
    model = {"model": "test_vit", "input_size": 32} if small else {"model": "vit_small_patch16_224"}
    return BackboneSettings(
        pretrained=False, crops="whole", interpolation="bilinear", **model, **training
    )


PARTS = {part.__name__: part for part in (dsmil, retrieval, embedding, training, study, search)}


def main(words: list[str]) -> None:
    small, names = "small" in words, [word for word in words if word != "small"]
    if not set(names) <= set(PARTS):
        sys.exit(f"The parts are {', '.join(PARTS)}.")
    if not small and not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU.")
    print("The inputs are tiny, and measure nothing." if small else torch.cuda.get_device_name())
    print("\n| Work | Measured |\n| --- | --- |")
    claim()
    with quiet_bars():
        for name in names or PARTS:
            for row in PARTS[name](small):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
