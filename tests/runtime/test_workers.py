import os
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.runner import Runtime, stop_workers
from asc_kedro.runtime.store import Job, Store
from asc_kedro.runtime.workers import load
from asc_kedro.runtime.workers.board import Board
from asc_kedro.runtime.workers.processes import Processes
from asc_kedro.runtime.workers.settings import SlurmSettings
from asc_kedro.runtime.workers.slurm import sbatch_options

ROOT = Path(__file__).parents[2]
needs_slurm = pytest.mark.skipif(
    not shutil.which("slurmctld") or os.geteuid() != 0, reason="SLURM cannot be started"
)


@pytest.fixture
def pooled(tmp_path):
    yield Runtime(store=tmp_path / "store", device="cpu", executor="processes", workers=2)
    stop_workers()


def jobs(compute, count, **options):
    return [Job("stage", 1, {"x": x}, partial(compute, x), **options) for x in range(count)]


def wait_for(condition):
    for _ in range(1200):
        if found := condition():
            return found
        time.sleep(0.05)
    raise AssertionError("it never came true")


def test_two_workers_share_the_jobs_and_stay_for_the_next_stage(pooled, tmp_path):
    def compute(x, folder):
        (tmp_path / f"ran-{x}-{os.getpid()}").touch()
        while len({path.name.split("-")[2] for path in tmp_path.glob("ran-*")}) < 2:
            time.sleep(0.01)
        (folder / "result").write_text(str(x * x))

    pooled.fetch_all(jobs(compute, 4), "")
    entries = pooled.fetch_all(jobs(compute, 9), "")
    assert [int((entry.folder / "result").read_text()) for entry in entries] == [
        x * x for x in range(9)
    ]
    runs = [path.name.split("-")[1:] for path in tmp_path.glob("ran-*")]
    assert len(runs) == 9 and len({pid for _, pid in runs} - {str(os.getpid())}) == 2


def test_a_workers_refusal_and_its_crash_reach_the_driver(pooled):
    def compute(x, folder):
        if x == 1:
            raise UserError("a bad slide")
        (folder / "result").write_text(str(1 / (2 - x)))

    done, failed = pooled.attempt_all(jobs(compute, 2), "")
    assert ((done.folder / "result").read_text(), str(failed)) == ("0.5", "a bad slide")
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        pooled.fetch_all(jobs(compute, 3), "")


def test_a_killed_workers_job_is_resumed_for_as_long_as_it_gets_further(pooled):
    def compute(x, folder):
        with (folder / "lives").open("a") as file:
            file.write("+")
        if (folder / "lives").read_text() != "+" * 7:
            os.kill(os.getpid(), signal.SIGKILL)

    entries = pooled.fetch_all(jobs(compute, 2, resumable=True), "")
    assert [(entry.folder / "lives").read_text() for entry in entries] == ["+" * 7] * 2


def test_a_job_that_kills_every_worker_fails_alone(pooled):
    done, failed = pooled.attempt_all(jobs(lambda x, folder: x and os._exit(9), 2), "")
    assert done.folder.is_dir() and "lost its worker 5 times" in str(failed)


def test_workers_that_cannot_start_end_in_a_message(pooled, monkeypatch):
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    with pytest.raises(UserError, match=r"as soon as they start.*worker-\d+\.log"):
        pooled.fetch_all(jobs(print, 1), "")


def test_a_file_in_the_project_does_not_shadow_a_workers_module(pooled, tmp_path, monkeypatch):
    (tmp_path / "random.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    (entry,) = pooled.fetch_all(jobs(lambda x, folder: (folder / "done").touch(), 1), "")
    assert (entry.folder / "done").exists()


def test_sbatch_options_can_be_replaced_and_removed():
    settings = SlurmSettings(options={"mem": False, "mem-per-gpu": "9G", "gres": "gpu:a100:1"})
    options = sbatch_options(settings, gpu=True)
    assert (options.get("mem"), options["mem_per_gpu"], options["gres"]) == (
        None,
        "9G",
        "gpu:a100:1",
    )
    assert "gres" not in sbatch_options(SlurmSettings(), gpu=False)


def test_each_worker_is_given_one_gpu(tmp_path):
    launcher = Processes(None, ["2", "5"])
    for name in "ab":
        launcher.start(Board(tmp_path), Store(tmp_path), name)
    workers = [each for each in psutil.Process().children() if str(tmp_path) in each.cmdline()]
    given = sorted(each.environ()["CUDA_VISIBLE_DEVICES"] for each in workers)
    launcher.stop()
    assert given == ["2", "5"]


DRIVER = """
import os, sys, time
from pathlib import Path
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Job

folder = Path(sys.argv[1])
def compute(work):
    if not (folder / "pid").exists():
        (folder / "next").write_text(os.environ.get("SLURM_JOB_ID", str(os.getpid())))
        (folder / "next").rename(folder / "pid")
        time.sleep(100)
    (work / "result").write_text(os.environ["SLURM_JOB_ID"])

slurm = {"cpus": 1, "memory_gb": 1, "partition": sys.argv[3]}
runtime = Runtime(store=folder, device="cpu", executor=sys.argv[2], slurm=slurm)
print("job", (runtime.fetch(Job("stage", 1, {}, compute), "").folder / "result").read_text())
"""


def test_workers_end_with_a_killed_driver(tmp_path):
    with subprocess.Popen([sys.executable, "-c", DRIVER, tmp_path, "processes", ""]) as driver:
        wait_for((tmp_path / "pid").exists)
        worker = psutil.Process(int((tmp_path / "pid").read_text()))
        driver.kill()
    assert wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


@needs_slurm
def test_a_cancelled_slurm_job_is_replaced_and_a_wrong_partition_explained(tmp_path):
    script = """
        "$0" -c "$1" "$2" slurm absent
        "$0" -c "$1" "$2" slurm main &
        while [ ! -e "$2/pid" ] && kill -0 $!; do sleep 0.1; done
        scancel "$(cat "$2/pid")"
        wait $!
    """
    done = subprocess.run(
        [ROOT / "scripts/one-node-slurm", "bash", "-c", script, sys.executable, DRIVER, tmp_path],
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.stdout == f"job {int((tmp_path / 'pid').read_text()) + 1}\n", done.stderr
    assert "SLURM refused a worker" in done.stderr and "invalid partition" in done.stderr.lower()


@pytest.mark.parametrize(
    ("change", "workers"),
    [
        ({}, 16),
        ({"jobs": 3}, 3),
        ({"steps": 1000}, 1),
        ({"values": 8000 * 384, "held": 2**28}, 5),
        ({"values": 2000 * 384, "held": 9 * 2**30}, 3),
        ({"values": 2000 * 384, "held": 90 * 2**30}, 1),
    ],
    ids=["small bags", "few jobs", "short work", "large bags", "many bags", "too many bags"],
)
def test_cores_are_shared_as_far_as_the_work_and_memory_allow(monkeypatch, change, workers):
    monkeypatch.setattr(load, "cores", lambda: 16)
    monkeypatch.setattr(load, "total_memory", lambda: 64 * 2**30)
    own = load.Load(**{"jobs": 60, "steps": 10**6, "values": 50 * 384, "held": 2**22, **change})
    assert Runtime(device="cpu").under(own).parallel == workers
    assert Runtime(device="cpu", workers=2).under(own).parallel == min(2, workers)
    assert Runtime(device="cpu", executor="local").under(own).parallel == 1
