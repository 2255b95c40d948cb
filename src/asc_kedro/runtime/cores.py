"""How many cores the process may use."""

import os
from functools import cache


@cache
def cores() -> int:
    """Count cores, within the affinity mask and any cgroup, SLURM or OpenMP limit."""
    from joblib import cpu_count

    limits = [os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "OMP_NUM_THREADS")]
    return int(min([cpu_count(), *(max(1, int(limit)) for limit in limits if limit.isdigit())]))
