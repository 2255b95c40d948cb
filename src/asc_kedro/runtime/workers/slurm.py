"""Workers as SLURM jobs, submitted through submitit."""

import getpass
import os
import shutil
import subprocess
import time
from pathlib import Path

import submitit
from submitit.core.utils import FailedJobError

from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.progress import quiet
from asc_kedro.runtime.store import Store
from asc_kedro.runtime.workers.board import Board
from asc_kedro.runtime.workers.settings import SlurmSettings
from asc_kedro.runtime.workers.worker import serve

WORKERS = 4
QUEUE_SECONDS = 10
"""The least time between questions to the controller, which all of a cluster's users share."""
DEFAULTS = ("partition", "account", "qos")
"""The options that sites set in SBATCH_ variables, which would override the user's."""


class Slurm:
    pause, delay = 0.5, ""

    def __init__(self, workers: int | None, settings: SlurmSettings, gpu: bool) -> None:
        if not shutil.which("sbatch"):
            raise UserError(
                "runtime.executor is slurm, but this machine has no sbatch. Run on a login node."
            )
        self.size, self._setup = workers or WORKERS, settings.setup
        self._options = sbatch_options(settings, gpu)
        self._clusters = [f"--clusters={own}" for own in [self._options.get("clusters")] if own]
        self._jobs: dict[str, str] = {}
        self._asked = time.monotonic()

    def start(self, board: Board, store: Store, name: str) -> Path:
        executor, threads = submitit.SlurmExecutor(board.folder), self._options["cpus_per_task"]
        executor.update_parameters(
            setup=[f"export OMP_NUM_THREADS={threads}", *self._setup],
            use_srun=False,
            stderr_to_stdout=True,
            additional_parameters=self._options,
        )
        kept = [
            "SLURM_CONF",
            *(f"SBATCH_{own.upper()}" for own in DEFAULTS if own not in self._options),
        ]
        site = {key: os.environ[key] for key in kept if key in os.environ}
        try:
            # A driver that is itself a job must not hand its own allocation on.
            with submitit.helpers.clean_env(), quiet():
                os.environ.update(site)
                job = executor.submit(serve, board, store, name, self.pause)
        except FailedJobError as error:
            raise UserError(
                f"SLURM refused a worker:\n{str(error).strip()}\nCheck runtime.slurm. On a cluster "
                "without GPUs, set runtime.device=cpu."
            ) from None
        self._jobs[name] = job.job_id
        return Path(job.paths.stdout)

    def alive(self) -> set[str]:
        # submitit would ask sacct, which a cluster without accounting does not answer.
        if time.monotonic() - self._asked > QUEUE_SECONDS:
            queue = self._ask(
                "squeue", "--noheader", "--all", "--format=%A %r", "--user", getpass.getuser()
            )
            self._asked = time.monotonic()
            if queue.returncode == 0:
                reasons = dict(line.partition(" ")[::2] for line in queue.stdout.splitlines())
                self._jobs = {name: job for name, job in self._jobs.items() if job in reasons}
                self.delay = next((f"({reasons[job]})" for job in self._jobs.values()), "")
        return set(self._jobs)

    def stop(self) -> None:
        if self._jobs:
            self._ask("scancel", "--quiet", *self._jobs.values())

    def _ask(self, *command: str) -> subprocess.CompletedProcess[str]:
        # These variables filter jobs, and would hide ours.
        filters = ("SQUEUE_", "SCANCEL_", "SLURM_CLUSTERS")
        plain = {key: value for key, value in os.environ.items() if not key.startswith(filters)}
        return subprocess.run(
            [*command, *self._clusters], capture_output=True, text=True, env=plain, check=False
        )


def sbatch_options(settings: SlurmSettings, gpu: bool) -> dict[str, object]:
    options = {
        "job_name": "asc-kedro",
        "partition": settings.partition,
        "account": settings.account,
        "cpus_per_task": settings.cpus,
        "mem": f"{settings.memory_gb}G",
        "time": settings.minutes,
        "gres": gpu and "gpu:1",
        # The pool replaces a pre-empted worker itself, and must see that it has gone.
        "no_requeue": True,
        **{key.lstrip("-").replace("-", "_"): value for key, value in settings.options.items()},
    }
    return {key: value for key, value in options.items() if value}
