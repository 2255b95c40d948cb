"""The driver's side: posting jobs, collecting outcomes, and replacing workers that are lost."""

import shutil
import time
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.progress import Bar, mirrored_bars, say
from asc_kedro.runtime.store import WORKERS, Entry, Job, Store
from asc_kedro.runtime.workers.board import Board, Outcome, Round
from asc_kedro.runtime.workers.launcher import Launcher

PATIENCE = 5
"""How often each worker may be lost while no job ends."""
VISIBLE_SECONDS = 90
"""NFS may hide another machine's new folder for a minute."""


class Pool:
    def __init__(self, launcher: Launcher, store: Store) -> None:
        self.size, self._launcher, self._store = launcher.size, launcher, store
        (store.root / WORKERS).mkdir(parents=True, exist_ok=True)
        # Only its owner can enter this folder, so nobody else can post code to the workers.
        self._board = Board(Path(mkdtemp(dir=store.root / WORKERS)))
        self._numbers, self._names = count(), (f"worker-{index}" for index in count(1))
        self._logs: dict[str, Path] = {}
        self._losses, self._keep_logs = 0, False

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Entry | UserError]]:
        """Yield each job with its result, as they end."""
        left = {job.key: job for job in jobs}
        rounds = dict.fromkeys(left, self._post(jobs))
        with mirrored_bars() as show:
            while left:
                if self._bury(len(left)):
                    owners = {key: rounds[key].owner(key) for key in left}
                    orphans = [key for key in left if owners[key] not in (None, *self._logs)]
                    rounds |= dict.fromkeys(orphans, self._post([left[key] for key in orphans]))
                while len(self._logs) < min(self.size, len(left)):
                    name = next(self._names)
                    self._logs[name] = self._launcher.start(self._board, self._store, name)
                show(self._bars())
                time.sleep(self._launcher.pause)
                for posted in set(rounds.values()):
                    for key, outcome in posted.collect().items():
                        if job := left.pop(key, None):
                            self._losses = 0
                            yield job, self._result(job, outcome)
        shutil.rmtree(self._board.folder / "rounds", ignore_errors=True)

    def close(self) -> None:
        self._launcher.stop()
        if not self._keep_logs:
            shutil.rmtree(self._board.folder, ignore_errors=True)

    def _post(self, jobs: Sequence[Job]) -> Round:
        posted = self._board.round(next(self._numbers))
        posted.post(jobs)
        return posted

    def _bury(self, left: int) -> bool:
        """Forget the workers that have gone, and tell whether there were any."""
        gone = self._logs.keys() - self._launcher.alive()
        for name in sorted(gone):
            log, status = self._logs.pop(name), self._board.status(name)
            if status and status.left:
                continue
            self._losses, self._keep_logs = self._losses + 1, True
            if self._losses >= PATIENCE * min(self.size, left):
                raise UserError(
                    f"{self._losses} workers in a row were lost before a job ended. The last one's "
                    f"log is {log}\nThey may need more memory or time, or not see the store. "
                    "Finished work is kept."
                )
            say(f"{name} was lost, and another takes over. Its log is {log}")
        return bool(gone)

    def _bars(self) -> dict[str, Bar]:
        statuses = {name: self._board.status(name) for name in self._logs}
        if not any(statuses.values()):
            return {"Workers": Bar("waiting to start", 0, len(statuses))}
        return {name: own.bar for name, own in statuses.items() if own and own.bar}

    def _result(self, job: Job, outcome: Outcome) -> Entry | UserError:
        if outcome.crash:
            raise RuntimeError(
                f"A job of the stage {job.stage} failed in a worker:\n{outcome.crash}"
            )
        if outcome.refusal:
            return UserError(outcome.refusal)
        for _ in range(VISIBLE_SECONDS):
            if entry := self._store.find(job):
                return entry
            time.sleep(1)
        raise UserError(f"A worker's result is not in {self._store.root}. All nodes must share it.")
