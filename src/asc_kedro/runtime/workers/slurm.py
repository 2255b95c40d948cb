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
SITE_VARIABLES = (
    "SLURM_CONF",
    "SLURM_CLUSTERS",
    "SBATCH_ACCOUNT",
    "SBATCH_PARTITION",
    "SBATCH_QOS",
)


class Slurm:
    pause = 0.5

    def __init__(self, workers: int | None, settings: SlurmSettings, gpu: bool) -> None:
        if not shutil.which("sbatch"):
            raise UserError(
                "runtime.executor is slurm, but this machine has no sbatch. Run on a login node."
            )
        self.size, self._settings, self._gpu = workers or WORKERS, settings, gpu
        self._jobs: dict[str, str] = {}
        self._asked = time.monotonic()

    def start(self, board: Board, store: Store, name: str) -> Path:
        settings, executor = self._settings, submitit.SlurmExecutor(board.folder)
        executor.update_parameters(
            job_name="asc-kedro",
            partition=settings.partition,
            account=settings.account,
            cpus_per_task=settings.cpus,
            mem=f"{settings.memory_gb}G",
            time=settings.minutes,
            gres="gpu:1" if self._gpu else None,
            setup=[f"export OMP_NUM_THREADS={settings.cpus}", *settings.setup],
            use_srun=False,
            stderr_to_stdout=True,
            # The pool replaces a pre-empted worker itself, and must see that it has gone.
            additional_parameters={"no-requeue": True, **settings.options},
        )
        site = {key: os.environ[key] for key in SITE_VARIABLES if key in os.environ}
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
            command = ["squeue", "--noheader", "--all", "--format=%A", "--user", getpass.getuser()]
            queue = subprocess.run(command, capture_output=True, text=True, check=False)
            self._asked = time.monotonic()
            if queue.returncode == 0:
                listed = queue.stdout.split()
                self._jobs = {name: job for name, job in self._jobs.items() if job in listed}
        return set(self._jobs)

    def stop(self) -> None:
        if self._jobs:
            subprocess.run(["scancel", "--quiet", *self._jobs.values()], check=False)
