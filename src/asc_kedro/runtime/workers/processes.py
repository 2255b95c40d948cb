"""Workers on this machine, each with a GPU if there are any, and its share of the cores."""

import os
import subprocess
import sys
from pathlib import Path

from asc_kedro.runtime.cores import cores
from asc_kedro.runtime.memory import SHARERS
from asc_kedro.runtime.store import Store
from asc_kedro.runtime.workers import worker
from asc_kedro.runtime.workers.board import Board


class Processes:
    pause, delay = 0.05, ""

    def __init__(self, workers: int | None, gpus: list[str]) -> None:
        self.size, self._gpus = workers or len(gpus) or cores(), gpus
        self._slots: dict[int, tuple[str, subprocess.Popen[bytes]]] = {}

    def start(self, board: Board, store: Store, name: str) -> Path:
        slot = min(set(range(self.size)) - self._slots.keys())
        environment = {
            **os.environ,
            "CUDA_VISIBLE_DEVICES": self._gpus[slot % len(self._gpus)] if self._gpus else "",
            "OMP_NUM_THREADS": str(max(1, cores() // self.size)),
            SHARERS: str(-(-self.size // max(1, len(self._gpus)))),
        }
        arguments = [str(board.folder), str(store.root), name, str(self.pause)]
        with (log := board.folder / f"{name}.log").open("wb") as file:
            process = subprocess.Popen(
                # -P, or a file in the project could shadow a module.
                [sys.executable, "-P", "-m", worker.__name__, *arguments],
                stdin=subprocess.PIPE,
                stdout=file,
                stderr=file,
                env=environment,
                start_new_session=True,
            )
        self._slots[slot] = name, process
        return log

    def alive(self) -> set[str]:
        for slot, (_, process) in list(self._slots.items()):
            if process.poll() is not None:
                self._slots.pop(slot)[1].communicate()
        return {name for name, _ in self._slots.values()}

    def stop(self) -> None:
        for _, process in self._slots.values():
            process.kill()
            process.communicate()


def visible_gpus() -> list[str]:
    """Name the GPUs as CUDA_VISIBLE_DEVICES does, within what this process was given."""
    import torch

    count, given = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return given.split(",")[:count] if given else list(map(str, range(count)))
