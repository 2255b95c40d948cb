"""Timing one side of a comparison in a process of its own, so that neither sets the other's scene."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import torch

Side = Callable[[], float]
"""Prepares its inputs, and returns the seconds that one unit of work takes."""


@dataclass(frozen=True)
class Row:
    """`targets` are the speed-ups aimed at on two cores and on an H100."""

    name: str
    ours: Side
    baseline: Side
    targets: tuple[float | None, float | None] = (None, None)


def seconds(work: Callable[[], object], repeats: int = 3, warm: bool = True) -> float:
    """Take the best time of the work: what else runs on a machine can only add to it."""
    times = []
    for _ in range(repeats + warm):
        began = time.perf_counter()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    return min(times[warm:])


def alone(side: Side) -> tuple[float, float]:
    """Return a side's seconds, and its process's peak memory in GiB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, side).result()


def plain_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def _measured(side: Side) -> tuple[float, float]:
    from asc_kedro.runtime.process import claim
    from asc_kedro.runtime.progress import quiet_bars

    claim()
    with quiet_bars():
        taken = side()
    on_gpu = torch.cuda.max_memory_allocated() if torch.cuda.is_available() else 0
    return taken, max(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, on_gpu) / 2**30
