"""Measure every target that needs a GPU: first the rows beside their baselines, then whole jobs.

python -m benchmarks.gpu            about 45 minutes, if the targets are met
python -m benchmarks.gpu small      the same code on tiny inputs, which needs no GPU
"""

import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.encoders.sampling import TileSet
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import fetch_encoder
from asc_kedro.encoders.training.loop import batches
from asc_kedro.encoders.training.plan import plan_training
from asc_kedro.encoders.training.trainer import Trainer
from benchmarks import inc, slides
from benchmarks.__main__ import main as print_rows
from benchmarks.cohorts import Shape, kedro_run, new_project
from benchmarks.scale import PAPER
from benchmarks.timing import seconds

COHORT = Shape(60, 10_000, 1536, operations=10, ragged=False, splits=("",))
TINY = "mil.epochs=1,mil.seeds=1,search.trials=2"


def search_minutes(shape: Shape, params: str) -> str:
    """Leave importing the features out, which a study on slides does not do."""
    with TemporaryDirectory() as folder:
        project = new_project(shape, Path(folder))
        kedro_run(project, "--pipeline=preprocessing", "--params", params)
        return f"{kedro_run(project, '--pipeline=search', '--params', params).seconds / 60:.1f} min"


def training(small: bool) -> Iterator[tuple[str, str, str]]:
    """Time each phase of dino_asc, with its tiles read as in a study."""
    model = {"model": "test_vit", "input_size": 32} if small else {"model": "vit_small_patch16_224"}
    settings = BackboneSettings(
        method="dino_asc", pretrained=False, steps=4 if small else 200, **model
    )
    with slides.slide((6, 6) if small else (64, 64)) as (tiled, runtime):
        start, tiles = fetch_encoder(settings, runtime), TileSet([tiled])
        for plan in plan_training(settings, AugmentSettings(), len(tiles), start, runtime.machine):
            trainer = Trainer(start.folder, plan, runtime.hardware)
            feed = batches(tiles, plan, 0, runtime.hardware.name)
            trainer.step(next(feed))
            watch = watch_gpu()
            taken = seconds(lambda: list(map(trainer.step, feed)), 1, False)  # noqa: B023
            rate = (plan.steps - 1) * plan.batch_size / taken
            yield f"Training, {plan.objective}", f"{rate:,.0f} tiles/s, {busy(watch)}", "85% busy"


def watch_gpu() -> subprocess.Popen | None:
    if not torch.cuda.is_available():
        return None
    own = f"--id=GPU-{torch.cuda.get_device_properties(0).uuid}"
    query = ["--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "--loop-ms=200"]
    return subprocess.Popen(["nvidia-smi", own, *query], stdout=subprocess.PIPE, text=True)


def busy(watch: subprocess.Popen | None) -> str:
    if not watch:
        return "no GPU"
    watch.terminate()
    shares = [int(line) for line in watch.communicate()[0].split() if line.isdigit()]
    return f"{statistics.mean(shares):.0f}% busy" if shares else "no reading of its load"


def goals(small: bool) -> Iterator[tuple[str, str, str]]:
    yield "Views, ViT-S/16 at 224", f"{1 / slides.views(True):,.0f}/s", "20,000/s"
    shape = (100, 1000, 384) if small else (10_000, 100_000, 384)
    yield "INC, 10,000 against 100,000 x 384", f"{1000 * inc.search(True, *shape):.1f} ms", "12 ms"
    yield from training(small)
    paper, cohort = (replace(each, tiles=20) if small else each for each in (PAPER, COHORT))
    yield (
        "Search: 120 trials, 200 epochs, 40 bags of 7,900",
        search_minutes(paper, TINY if small else "mil.epochs=200"),
        "4 min",
    )
    yield (
        "Search: 60 slides of 10,000 x 1,536, 5 folds",
        search_minutes(cohort, TINY if small else "mil.epochs=50"),
        "30 min",
    )


def main(small: bool) -> None:
    if not small and not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU.")
    if small:
        print("The inputs are tiny, so these figures only show that the code runs.")
    else:
        print(torch.cuda.get_device_name())
        print_rows([])
    print("\n| Work | Measured | Target |\n| --- | --- | --- |")
    for goal in goals(small):
        print(f"| {' | '.join(goal)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] == ["small"])
