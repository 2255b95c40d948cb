"""Where and how a study's jobs run."""

from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.progress import progress
from asc_kedro.runtime.records import Settings
from asc_kedro.runtime.store import Entry, Job, Store

if TYPE_CHECKING:
    from asc_kedro.runtime.device import Device


class Runtime(Settings):
    """The store and the device."""

    store: Path = Path("data/store")
    """The folder of all reusable results. Studies can share it."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` takes a GPU if there is one."""
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    """Of products in training and embedding. `auto` takes bf16 where it is native."""

    @property
    def artifacts(self) -> Store:
        return Store(self.store.absolute())

    @property
    def hardware(self) -> "Device":
        from asc_kedro.runtime.device import choose_device

        return choose_device(self.device, self.precision)

    def attempt_all(self, jobs: Iterable[Job], description: str) -> list[Entry | UserError]:
        """Run the jobs that are not stored yet. One that fails does not stop the others.

        Each job is let go once it has run, so pass a generator if jobs hold much memory.
        """
        keys, pending = [], deque[Job]()
        results: dict[str, Entry | UserError | None] = {}
        for job in jobs:
            keys.append(job.key)
            if job.key not in results:
                results[job.key] = self.artifacts.find(job)
                if results[job.key] is None:
                    pending.append(job)
        if pending:
            with progress(description, len(results), len(results) - len(pending)) as advance:
                while pending:
                    job = pending.popleft()
                    results[job.key] = _attempt(self.artifacts, job)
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


def _attempt(store: Store, job: Job) -> Entry | UserError:
    try:
        return store.fetch(job)
    except UserError as error:
        # A fresh error, since a traceback would keep the job's memory alive.
        return UserError(str(error))
