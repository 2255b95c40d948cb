"""The folder through which a driver and its workers talk. It needs no locks and no open port."""

import pickle
import traceback
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cloudpickle

from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.files import atomic
from asc_kedro.runtime.progress import Bar
from asc_kedro.runtime.records import Record
from asc_kedro.runtime.store import Job

JOBS = "jobs.pickle"


class Outcome(Record):
    """How a job ended: with a result in the store, with a message for the user, or with a crash."""

    refusal: str | None = None
    crash: str | None = None

    @classmethod
    def of(cls, error: Exception) -> "Outcome":
        if isinstance(error, UserError | PermissionError):
            return cls(refusal=str(error))
        return cls(crash="".join(traceback.format_exception(error)))


class Status(Record):
    """A worker's outermost progress bar, and whether it has left for lack of work."""

    bar: Bar | None = None
    left: bool = False


@dataclass(frozen=True)
class Round:
    """Jobs that were posted together. Each goes to the first worker that claims it."""

    folder: Path

    def post(self, jobs: Iterable[Job]) -> None:
        for name in ("claims", "outcomes"):
            (self.folder / name).mkdir(parents=True)
        with atomic(self.folder / JOBS) as scratch:
            scratch.write_bytes(cloudpickle.dumps(deque(jobs)))

    def jobs(self) -> deque[Job]:
        jobs: deque[Job] = pickle.loads((self.folder / JOBS).read_bytes())
        return jobs

    def claim(self, key: str, worker: str) -> bool:
        try:
            with (self.folder / "claims" / key).open("x") as file:
                file.write(worker)
        except FileExistsError:
            return False
        return True

    def owner(self, key: str) -> str | None:
        claim = self.folder / "claims" / key
        return claim.read_text() if claim.exists() else None

    def finish(self, key: str, outcome: Outcome) -> None:
        outcome.write(self.folder / "outcomes" / key)

    def collect(self) -> dict[str, Outcome]:
        """Take the outcomes that have come in since the last call."""
        outcomes = {}
        for path in (self.folder / "outcomes").glob("[!.]*"):
            outcomes[path.name] = Outcome.read(path)
            path.unlink()
        return outcomes


@dataclass(frozen=True)
class Board:
    folder: Path

    def round(self, number: int) -> Round:
        return Round(self.folder / "rounds" / f"{number:06}")

    def rounds(self) -> list[Round]:
        try:
            return [Round(path.parent) for path in sorted(self.folder.glob(f"rounds/*/{JOBS}"))]
        except OSError:
            # The driver is clearing them away.
            return []

    def tell(self, worker: str, status: Status) -> None:
        status.write(self.folder / f"{worker}.json")

    def status(self, worker: str) -> Status | None:
        """Read what a worker last told. It tells nothing while it waits in the queue."""
        try:
            return Status.read(self.folder / f"{worker}.json")
        except OSError:
            # On NFS, a file that another machine has just replaced reads as stale.
            return None
