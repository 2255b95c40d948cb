"""How much of this machine the process may use."""

import os
from functools import cache
from pathlib import Path

import psutil


@cache
def cores() -> int:
    """Count cores, within the affinity mask and any cgroup, SLURM or OpenMP limit."""
    from joblib import cpu_count

    limits = [os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "OMP_NUM_THREADS")]
    return int(min([cpu_count(), *(max(1, int(limit)) for limit in limits if limit.isdigit())]))


def free_memory() -> int:
    """Count free bytes of main memory, within any container or SLURM limit."""
    limits = [psutil.virtual_memory().available]
    used = psutil.Process().memory_info().rss
    cgroup = Path("/sys/fs/cgroup/memory.max")
    if cgroup.exists() and (text := cgroup.read_text().strip()).isdigit():
        limits.append(int(text) - used)
    if megabytes := int(os.environ.get("SLURM_MEM_PER_NODE", 0)):
        limits.append(megabytes * 2**20 - used)
    return max(0, min(limits))
