"""How much memory work may take, and taking less after it has run out."""

import gc
import os
import re
from pathlib import Path

import psutil

from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.progress import say
from asc_kedro.runtime.store import Entry, Job, Store

MOST_HALVINGS = 6
EXHAUSTED = re.compile("out of memory|can't allocate memory|_ALLOC_FAILED")
CGROUP_LIMITS = {
    "": "/sys/fs/cgroup{}/memory.max",
    "memory": "/sys/fs/cgroup/memory{}/memory.limit_in_bytes",
}

SHARERS = "ASC_KEDRO_SHARERS"
"""The variable that tells a worker how many workers share its device."""

_halvings = 0


def total_memory() -> int:
    """Count the bytes of main memory, within any container or SLURM limit."""
    limits = [psutil.virtual_memory().total, *_cgroup_limits()]
    if megabytes := int(os.environ.get("SLURM_MEM_PER_NODE", 0)):
        limits.append(megabytes * 2**20)
    return int(min(limits))


def free_memory() -> int:
    left = total_memory() - psutil.Process().memory_info().rss
    return max(0, int(min(psutil.virtual_memory().available, left)))


def halvings() -> int:
    """How often memory has run out in this stage. Batches and caches are halved so many times."""
    return _halvings


def reduced(size: int) -> int:
    return max(1, size >> _halvings)


def share(free: int) -> int:
    """Take this process's part of a device's free bytes."""
    return reduced(free // int(os.environ.get(SHARERS, 1)))


def relax() -> None:
    global _halvings
    _halvings = 0


def fetch_within_memory(store: Store, job: Job) -> Entry:
    """Fetch a job's result, starting or resuming it with smaller batches while memory runs out."""
    global _halvings
    while True:
        try:
            return store.fetch(job)
        except (MemoryError, RuntimeError) as error:
            if not isinstance(error, MemoryError) and not EXHAUSTED.search(str(error)):
                raise
        gc.collect()
        if _halvings == MOST_HALVINGS:
            relax()
            raise UserError(
                f"Memory ran out in the stage {job.stage}, even with the smallest batches. Stop "
                "other programs on the device, or use a larger one. Finished work is kept."
            )
        _halvings += 1
        say("Memory ran out. Going on with smaller batches.")


def _cgroup_limits() -> list[int]:
    """Read the limits of this process's control group and those above it, in versions 1 and 2."""
    own, limits = Path("/proc/self/cgroup"), []
    for line in own.read_text().splitlines() if own.exists() else []:
        _, controller, group = line.split(":", 2)
        for folder in (Path(group), *Path(group).parents) if controller in CGROUP_LIMITS else ():
            file = Path(CGROUP_LIMITS[controller].format(folder))
            if os.access(file, os.R_OK) and (text := file.read_text().strip()).isdigit():
                limits.append(int(text))
    return limits
