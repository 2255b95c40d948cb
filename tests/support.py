"""Small generated inputs that tests share."""

import csv
import html
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import pytest

from asc_kedro.bags.hdf5 import write_bag
from asc_kedro.bags.records import BAG, ROWS, SUMMARY, Bag, Bags, BagSummary
from asc_kedro.cohort.folds import plan_folds
from asc_kedro.cohort.records import Cohort, Row, Task
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.synthetic import paint
from asc_kedro.runtime.arrays import write_arrays
from asc_kedro.runtime.store import Job
from asc_kedro.slides.records import Source

SHARED = Path(__file__).parents[2] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the real data is absent")
needs_gpu = pytest.mark.gpu

BINARY = Task(kind="binary", classes=("normal", "tumor"))
TINY_ENCODER = {"model": "test_vit", "pretrained": False, "input_size": 32}
TINY_STUDY = (
    "tiles.size=64,tiles.mpp=1,backbone.model=test_vit,backbone.pretrained=false,"
    "backbone.input_size=32,backbone.method=frozen,backbone.consistency_tiles=8,"
    "augment.operations=[Rotate,Color,Solarize],mil.epochs=3,mil.seeds=2,search.trials=8,"
    "search.initial_trials=4,search.batch=2,runtime.device=cpu"
)


def tissue(side=256, seed=0):
    """Paint a square that is all tissue."""
    nothing = np.zeros((side, side), bool)
    return paint(~nothing, nothing, nothing, np.random.default_rng(seed))


def write_table(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def write_h5(path, datasets, attributes):
    """`attributes` are given by dataset; `/` is the root."""
    with h5py.File(path, "w") as file:
        file.update(datasets)
        for name, own in attributes.items():
            file[name].attrs.update(own)
    return path


def make_cohort(targets, task=BINARY, **columns):
    """Make a cohort without files. Each of `columns` has one value a slide."""
    rows = [
        Row(
            number=index + 2,
            source=Source(slide_id=f"s{index:03}", path=Path(f"s{index:03}.tif")),
            target=target,
            **{"patient": f"p{index}", **{key: values[index] for key, values in columns.items()}},
        )
        for index, target in enumerate(targets)
    ]
    return Cohort(name="slides.csv", task=task, rows={row.slide_id: row for row in rows})


def store_bag(runtime, views, operations=(), coords=None, rows=None):
    """With `rows`, the bag is a sample of another's."""

    def compute(folder):
        if rows is not None:
            write_arrays(folder / ROWS, {"rows": rows})
        with write_bag(folder / BAG, operations) as bag:
            bag.append(views, coords)
            bag.describe(None)
        summary = BagSummary(count=views.shape[1], width=views.shape[2], operations=operations)
        summary.write(folder / SUMMARY)

    return Bag.at(
        runtime.artifacts.fetch(Job("bags", 0, {"bytes": views.tobytes().hex()}, compute))
    )


def planted_study(
    runtime, task=BINARY, slides=48, strength=4.0, operations=("A", "B"), seed=0, width=12
):
    """Make a cohort, its folds and bags in which a few tiles give each positive output away."""
    rng, outputs = np.random.default_rng(seed), len(task.outputs)
    if task.kind == "multiclass":
        targets = np.eye(outputs, dtype=int)[np.arange(slides) % outputs]
    else:
        targets = np.arange(slides)[:, None] >> np.arange(outputs) & 1
    splits = np.repeat(["train", "val", "test"], [slides // 2, slides // 4, slides // 4])
    cohort = make_cohort([tuple(row) for row in targets.tolist()], task, split=splits.tolist())
    bags = {}
    for name, target in zip(cohort.rows, targets, strict=True):
        tiles = rng.normal(size=(rng.integers(16, 30), width))
        for output in np.flatnonzero(target):
            tiles[4 * output : 4 * output + 4, 3 * output : 3 * output + 3] += strength
        views = [tiles, *(tiles + rng.normal(size=tiles.shape) for _ in operations)]
        bags[name] = store_bag(runtime, np.stack(views) + 3, operations)
    folds = plan_folds(cohort, CohortSettings())
    return cohort, folds, Bags(sets=(bags,), folds={"0": 0}, operations=operations)


def words_of_page(path):
    """Give a page's text, without its style and its tags."""
    body = path.read_text(encoding="utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def command(name, *arguments):
    return [str(Path(sys.executable).with_name(name)), *map(str, arguments)]


def kedro(project, *arguments, ok=True):
    """Run `kedro run` as a user would, and return all that it printed."""
    done = subprocess.run(
        command("kedro", "run", *arguments), cwd=project, capture_output=True, text=True
    )
    output = done.stdout + done.stderr
    assert (done.returncode == 0) == ok, output
    assert "Traceback" not in output, output
    return output


@contextmanager
def viewing(folder):
    """Run `asc-kedro view`, and yield the address that it prints."""
    arguments = command("asc-kedro", "view", folder, "--no-browser")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def new_project(folder, *arguments):
    subprocess.run(
        command("asc-kedro", "init", folder, *arguments), check=True, capture_output=True
    )
    return folder
