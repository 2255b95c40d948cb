"""The driver's side: posting jobs, collecting outcomes, and replacing workers that are lost."""

import shutil
import time
from collections import Counter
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
"""How often in a row a job may lose its worker without getting further, or workers fail to start."""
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
        self._false_starts, self._keep_logs = 0, False

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Entry | UserError]]:
        """Yield each job with its result, as they end."""
        left = {job.key: job for job in jobs}
        rounds = dict.fromkeys(left, self._post(jobs))
        losses = Counter[tuple[str, int]]()
        with mirrored_bars() as show:
            while left:
                if lost := self._bury():
                    owners = {key: rounds[key].owner(key) for key in left}
                    orphans = [key for key in left if owners[key] not in (None, *self._logs)]
                    for key in orphans:
                        losses[point := (key, self._store.checkpoint_time(left[key]))] += 1
                        if losses[point] == PATIENCE:
                            yield left.pop(key), _fatal(lost.get(owners[key] or ""))
                    again = {key: left[key] for key in orphans if key in left}
                    rounds |= dict.fromkeys(again, self._post(list(again.values())))
                while len(self._logs) < min(self.size, len(left)):
                    name = next(self._names)
                    self._logs[name] = self._launcher.start(self._board, self._store, name)
                show(self._bars())
                time.sleep(self._launcher.pause)
                for posted in set(rounds.values()):
                    for key, outcome in posted.collect().items():
                        if job := left.pop(key, None):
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

    def _bury(self) -> dict[str, Path]:
        """Forget the workers that have gone, and return the logs of those that were lost."""
        gone = sorted(self._logs.keys() - self._launcher.alive())
        logs = {name: self._logs.pop(name) for name in gone}
        statuses = {name: self._board.status(name) for name in gone}
        lost = {name: logs[name] for name, own in statuses.items() if not (own and own.left)}
        for name, log in lost.items():
            self._keep_logs = True
            self._false_starts = 0 if statuses[name] else self._false_starts + 1
            if self._false_starts == PATIENCE * self.size:
                raise UserError(
                    f"Workers end as soon as they start. The last one's log is {log}\nIf there is "
                    f"none, its node does not see {self._store.root}. To do without workers, set "
                    "runtime.executor=local."
                )
            say(f"{name} was lost. Its log is {log}")
        return lost

    def _bars(self) -> dict[str, Bar]:
        statuses = {name: self._board.status(name) for name in self._logs}
        if not any(statuses.values()):
            return {
                "Workers": Bar(f"waiting to start {self._launcher.delay}".strip(), 0, len(statuses))
            }
        return {name: own.bar for name, own in statuses.items() if own and own.bar}

    def _result(self, job: Job, outcome: Outcome) -> Entry | UserError:
        if outcome.crash:
            raise RuntimeError(
                f"A job of the stage {job.stage} failed in a worker:\n{outcome.crash}"
            )
        if outcome.refusal:
            return UserError(outcome.refusal)
        for _ in range(VISIBLE_SECONDS):
            if entry := self._store.find_afresh(job):
                return entry
            time.sleep(1)
        raise UserError(f"A worker's result is not in {self._store.root}. All nodes must share it.")


def _fatal(log: Path | None) -> UserError:
    return UserError(
        f"A job lost its worker {PATIENCE} times without getting further. It may need more memory or "
        f"time, or crash on its input. The last log is {log}"
    )
