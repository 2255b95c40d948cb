"""What a pool asks of whatever starts its workers."""

from pathlib import Path
from typing import Protocol

from asc_kedro.runtime.store import Store
from asc_kedro.runtime.workers.board import Board


class Launcher(Protocol):
    size: int
    """The most workers at once."""
    pause: float
    """Seconds between looks at the board."""

    delay: str
    """Why workers have not started, as far as is known."""

    def start(self, board: Board, store: Store, name: str) -> Path:
        """Start a worker, and return the path of its log."""

    def alive(self) -> set[str]:
        """Name the workers that run, or wait to."""

    def stop(self) -> None: ...
