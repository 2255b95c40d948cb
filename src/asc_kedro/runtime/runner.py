"""Where and how a study's jobs run."""

import atexit
import platform
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from asc_kedro.runtime import memory
from asc_kedro.runtime.cores import cores
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.machine import MACHINE, Machine, this_machine, write_machine
from asc_kedro.runtime.progress import progress
from asc_kedro.runtime.records import Settings
from asc_kedro.runtime.store import Entry, Job, Store
from asc_kedro.runtime.workers.launcher import Launcher
from asc_kedro.runtime.workers.load import Load
from asc_kedro.runtime.workers.pool import Pool
from asc_kedro.runtime.workers.processes import Processes, visible_gpus
from asc_kedro.runtime.workers.settings import SlurmSettings
from asc_kedro.runtime.workers.worker import in_worker

if TYPE_CHECKING:
    from asc_kedro.runtime.device import Device

_pools: dict[str, Pool] = {}
_clusters: dict[str, Machine] = {}


class Runtime(Settings):
    """The store, the device and the executor."""

    store: Path = Path("data/store")
    """The folder of all reusable results. Studies can share it, and it can lie on scratch space."""
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    """`auto` takes a GPU if there is one. A Mac's, `mps`, only embeds tiles."""
    precision: Literal["auto", "bf16", "fp16", "fp32"] = "auto"
    """Of products in training and embedding. `auto` takes bf16 where it is native, else fp16 for a GPU's encoder."""
    executor: Literal["auto", "local", "processes", "slurm"] = "auto"
    """Where jobs run. `auto` is `local`, but gives long MIL and INC stages on a CPU several processes."""
    workers: int | None = Field(default=None, ge=1, le=1000)
    """The most at once. By default 4 on SLURM; else one for each GPU, or without any, for each core."""
    slurm: SlurmSettings = SlurmSettings()

    @property
    def artifacts(self) -> Store:
        return Store(self.store.absolute())

    @property
    def here(self) -> "Runtime":
        """The same store, for jobs too light to send to workers."""
        return self.model_copy(update={"executor": "local"})

    @property
    def is_local(self) -> bool:
        return self.executor in ("auto", "local")

    def under(self, load: Load) -> "Runtime":
        """Choose the executor, if it is `auto`, for a stage whose jobs cannot each fill a CPU."""
        if self.executor != "auto" or self.hardware.is_gpu:
            return self
        if (workers := min(load.workers, self.workers or load.jobs)) <= 1:
            return self
        return self.model_copy(update={"executor": "processes", "workers": workers})

    @property
    def hardware(self) -> "Device":
        """This process's device. On a cluster it has the workers' precision, as recipes must."""
        from asc_kedro.runtime.device import choose_device

        if self.executor != "slurm":
            return choose_device(self.device, self.precision)
        return choose_device(self._on_cluster if in_worker() else "cpu", self.machine.precision)

    @property
    def place(self) -> list[object]:
        """Describe, for the recipe of a timing, where jobs run."""
        where = self.slurm if self.executor == "slurm" else [platform.node(), cores(), self.workers]
        return [self.executor, where, self.device, self.precision]

    @property
    def machine(self) -> Machine:
        """Describe the device that jobs run on. A login node has to ask a worker, once."""
        if self.executor != "slurm":
            return this_machine(self.device, self.precision)
        if (key := self.model_dump_json()) not in _clusters:
            probe = partial(write_machine, self._on_cluster, self.precision)
            entry = self.fetch(Job("machines", 1, {"place": self.place}, probe), "Meeting a worker")
            _clusters[key] = Machine.read(entry.folder / MACHINE)
        return _clusters[key]

    @property
    def parallel(self) -> int:
        """The most jobs that run at once."""
        return 1 if self.is_local else self._launcher().size

    def attempt_all(self, jobs: Iterable[Job], description: str) -> list[Entry | UserError]:
        """Run the jobs that are not stored yet. One that fails does not stop the others.

        Each job is let go once it has run, so pass a generator if jobs hold much memory.
        """
        results: dict[str, Entry | UserError | None] = {}
        keys, pending = self._look_up(jobs, results)
        if pending:
            run = self._run_here if self.is_local or in_worker() else self._send
            with progress(description, len(results), len(results) - len(pending)) as advance:
                for key, ending in run(pending):
                    results[key] = ending
                    advance(1)
        return [result for key in keys if (result := results[key]) is not None]

    def fetch_all(self, jobs: Iterable[Job], description: str) -> list[Entry]:
        """Like `attempt_all`, but raise the first failure once all jobs have been tried."""
        entries = []
        for result in self.attempt_all(jobs, description):
            if isinstance(result, UserError):
                raise result
            entries.append(result)
        return entries

    def fetch(self, job: Job, description: str) -> Entry:
        return self.fetch_all([job], description)[0]

    @property
    def _on_cluster(self) -> str:
        """A worker that was given a GPU must not quietly do without it."""
        return "cpu" if self.device == "cpu" else "cuda"

    def _look_up(
        self, jobs: Iterable[Job], results: dict[str, Entry | UserError | None]
    ) -> tuple[list[str], deque[Job]]:
        """Put the stored results into `results`. Return all jobs' keys, and the jobs still to run."""
        keys, pending = [], deque[Job]()
        for job in jobs:
            keys.append(job.key)
            if job.key not in results:
                results[job.key] = self.artifacts.find(job)
                if results[job.key] is None:
                    pending.append(job)
        return keys, pending

    def _run_here(self, pending: deque[Job]) -> Iterator[tuple[str, Entry | UserError]]:
        memory.relax()
        while pending:
            job = pending.popleft()
            result: Entry | UserError
            try:
                result = memory.fetch_within_memory(self.artifacts, job)
            except UserError as error:
                # A fresh error, since a traceback would keep the job's memory alive.
                result = UserError(str(error))
            yield job.key, result

    def _send(self, pending: deque[Job]) -> Iterator[tuple[str, Entry | UserError]]:
        if (key := self.model_dump_json()) not in _pools:
            stop_workers()
            _pools[key] = Pool(self._launcher(), self.artifacts)
        try:
            yield from ((job.key, ending) for job, ending in _pools[key].run(pending))
        except BaseException:
            stop_workers()
            raise

    def _launcher(self) -> Launcher:
        if self.executor == "processes":
            return Processes(self.workers, [] if self.device == "cpu" else visible_gpus())
        from asc_kedro.runtime.workers.slurm import Slurm

        return Slurm(self.workers, self.slurm, gpu=self.device != "cpu")


@atexit.register
def stop_workers() -> None:
    """Give GPUs and allocations back now, rather than when their workers tire of waiting."""
    while _pools:
        _pools.popitem()[1].close()
