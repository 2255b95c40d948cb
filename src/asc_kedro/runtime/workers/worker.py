"""A worker's life: take jobs from the board until none has come for a while.

It stays between stages, which spares each stage a wait in the queue, and importing PyTorch.
"""

import errno
import os
import signal
import sys
import threading
import time
from pathlib import Path

from asc_kedro.runtime import memory, process
from asc_kedro.runtime.progress import outermost_bar
from asc_kedro.runtime.store import Job, Store
from asc_kedro.runtime.workers.board import Board, Outcome, Round, Status

IDLE_SECONDS = 120
MARK = "ASC_KEDRO_WORKER"


def in_worker() -> bool:
    return MARK in os.environ


def serve(board: Board, store: Store, name: str, pause: float) -> None:
    os.environ[MARK] = name
    process.claim()
    # submitit ignores this signal, and a cancelled job would hold its GPU until it is killed.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    board.tell(name, Status())
    leaving = threading.Event()
    teller = threading.Thread(target=_tell, args=(board, name, leaving), daemon=True)
    teller.start()
    seen, busy = set[Round](), time.monotonic()
    while time.monotonic() - busy < IDLE_SECONDS:
        for posted in board.rounds():
            if posted not in seen:
                seen.add(posted)
                _work_through(posted, store, name)
                busy = time.monotonic()
        time.sleep(pause)
    leaving.set()
    teller.join()
    board.tell(name, Status(left=True))


def _work_through(posted: Round, store: Store, name: str) -> None:
    memory.relax()
    try:
        jobs = posted.jobs()
        while jobs:
            if posted.claim((job := jobs.popleft()).key, name):
                posted.finish(job.key, _attempt(store, job))
    except OSError as error:
        # The driver clears a round away once other workers have finished it.
        if error.errno not in (errno.ENOENT, errno.ESTALE):
            raise


def _attempt(store: Store, job: Job) -> Outcome:
    try:
        memory.fetch_within_memory(store, job)
    except Exception as error:
        return Outcome.of(error)
    return Outcome()


def _tell(board: Board, name: str, leaving: threading.Event) -> None:
    while not leaving.wait(2):
        board.tell(name, Status(bar=outermost_bar()))


def serve_parent(board: str, store: str, name: str, pause: str) -> None:
    """Serve the process that holds our standard input, and end when it does, however it ends."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    serve(Board(Path(board)), Store(Path(store)), name, float(pause))


if __name__ == "__main__":
    serve_parent(*sys.argv[1:])
