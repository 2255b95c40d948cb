"""Time each pipeline through `kedro run`, and `predict` from Python, on cohorts of several shapes.

Each pipeline finds its ancestors' work stored. Training is cut short.

    python -m benchmarks.scale [ROW ...]  slides x tiles x width, ragged; rows count from 0
    python -m benchmarks.scale memory     a search on bags of the paper's size
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from asc_kedro.runtime.progress import quiet_bars
from benchmarks.cohorts import Shape, kedro_run, new_project

SHAPES = [Shape(100, 200), Shape(1000, 200), Shape(100, 2000), Shape(100, 200, 2560, classes=10)]
PIPELINES = ["preprocessing", "mil", "search", "inc", "evaluation"]
SHORT = "study=s,mil.epochs=5,mil.seeds=2,search.trials=16,search.initial_trials=8,inc.repeats=2"
PAPER = Shape(50, 7900, operations=10, ragged=False, splits=("train",) * 4 + ("val",))


def shapes(chosen: list[Shape]) -> None:
    from asc_kedro.api import predict

    header = ["Cohort", *PIPELINES, "The study", "Again", "`predict`", "Peak GiB"]
    print(f"| {' | '.join(header)} |\n{'| --- ' * len(header)}|")
    for shape in chosen:
        with TemporaryDirectory() as folder, quiet_bars():
            project = new_project(shape, Path(folder))
            costs = [
                kedro_run(project, f"--pipeline={name}", "--params", SHORT)
                for name in (*PIPELINES, "__default__")
            ]
            began = time.perf_counter()
            predict(project / "data/08_reporting/s/model", Path(folder, "slides.csv"))
            *stages, again = (cost.seconds for cost in costs)
            times = [*stages, sum(stages), again, time.perf_counter() - began]
        cells = [str(shape), *(f"{each:.0f} s" for each in times)]
        print(f"| {' | '.join(cells)} | {max(cost.gibibytes for cost in costs):.1f} |", flush=True)


def memory() -> None:
    with TemporaryDirectory() as folder:
        params = "mil.epochs=1,mil.seeds=1,search.trials=32"
        cost = kedro_run(new_project(PAPER, Path(folder)), "--pipeline=search", "--params", params)
    print(
        f"40 training bags of 7,900 x 384 with 11 views: {cost.gibibytes:.1f} GiB, {cost.seconds:.0f} s"
    )


if __name__ == "__main__":
    memory() if sys.argv[1:] == ["memory"] else shapes(
        [SHAPES[int(row)] for row in sys.argv[1:]] or SHAPES
    )
