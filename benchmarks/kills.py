"""Kill a small study at random moments, and compare its end with an unbroken study's.

Moments are drawn from the unbroken run's time, and found again by how much the study has stored.

    python -m benchmarks.kills [KILLS] [SEED]
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from mlflow import MlflowClient

from benchmarks.cohorts import kedro_run, program

PARAMS = (
    "cohort.demo.slides=20,backbone.model=test_vit,backbone.pretrained=false,backbone.input_size=32,"
    "backbone.steps=30,backbone.consistency_tiles=8,augment.operations=[Rotate,Color,Hue],"
    "mil.epochs=240,mil.seeds=8,search.trials=16,search.initial_trials=8,search.batch=4"
)
"""MIL is long enough to go to worker processes, and the rest stays in the driver."""


def project(folder: Path) -> Path:
    subprocess.run(program("asc-kedro", "init", folder), check=True, capture_output=True)
    return folder


def progress_of(folder: Path) -> int:
    """Count the steps that a study has left on disk: stored entries, and MLflow's growth."""
    entries = len(list(folder.glob("data/store/*/*/entry.json")))
    database = folder / "mlflow.db"
    return entries + (database.stat().st_size // 4096 if database.exists() else 0)


def ending(folder: Path) -> tuple[dict[str, bytes], list[str]]:
    reporting = folder / "data/08_reporting/demo"
    files = [*reporting.glob("*.csv"), *reporting.glob("model/**/*.*")]
    client = MlflowClient(f"sqlite:///{folder / 'mlflow.db'}")
    runs = [
        str([run.info.run_name, run.info.status, sorted(run.data.params.items())])
        + str(
            [
                [m.value for m in client.get_metric_history(run.info.run_id, key)]
                for key in sorted(run.data.metrics)
            ]
        )
        for run in client.search_runs([client.get_experiment_by_name("demo").experiment_id])
    ]
    return {str(f.relative_to(reporting)): f.read_bytes() for f in files if f.is_file()}, sorted(
        runs
    )


def trace(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Run the study unbroken, and note how far it has come at each moment."""
    began, moments = time.monotonic(), []
    with start(folder) as run:
        while run.poll() is None:
            moments.append((time.monotonic() - began, progress_of(folder)))
            time.sleep(0.05)
    assert run.returncode == 0
    return tuple(np.transpose(moments))


def start(folder: Path) -> subprocess.Popen:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(program("kedro", "run", "--params", PARAMS), cwd=folder, **quiet)


def main(kills: int = 20, seed: int = 0) -> None:
    with TemporaryDirectory() as scratch:
        unbroken, killed = project(Path(scratch, "unbroken")), project(Path(scratch, "killed"))
        times, steps = trace(unbroken)
        landed = 0
        for moment in np.sort(np.random.default_rng(seed).uniform(0, times[-1] - 1, kills)):
            step = steps[max(0, np.searchsorted(times, moment) - 1)]
            with start(killed) as run:
                while run.poll() is None and progress_of(killed) < step:
                    time.sleep(0.02)
                time.sleep(max(0, moment - times[np.searchsorted(steps, step)]))
                assert run.poll() in (None, 0), "a run failed after a kill"
                landed += run.poll() is None
                run.kill()
        kedro_run(killed, "--params", PARAMS)
        (files, runs), (own_files, own_runs) = ending(unbroken), ending(killed)
    different = [name for name in files | own_files if files.get(name) != own_files.get(name)]
    print(
        f"{landed} kills. Of {len(files)} tables and model files, these differ: {different or 'none'}."
    )
    print(
        f"{len(own_runs)} MLflow runs against {len(runs)}: {'the same' if runs == own_runs else 'different'}."
    )
    sys.exit(bool(different) or runs != own_runs)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
