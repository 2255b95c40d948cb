"""How many processes a CPU should give a stage. A small bag keeps only one core busy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from asc_kedro.runtime.cores import cores
from asc_kedro.runtime.memory import total_memory

STEP_SECONDS, VALUE_SECONDS = 4e-4, 8e-9
"""Roughly what one core takes for a training step, and for each value in its bag."""
WORTHWHILE_SECONDS = 20
"""Shorter work gains less than starting workers costs."""
VALUES_PER_CORE = 2**20
WORKER_BYTES = 2**30
MEMORY_SHARE = 1 / 2


@dataclass(frozen=True)
class Load:
    """Jobs, and their cost in training steps. Each holds `held` bags of `values` 16-bit values."""

    steps: int
    values: float
    held: float
    jobs: int = 1

    @classmethod
    def together(cls, loads: Sequence["Load"]) -> "Load":
        return cls(
            steps=sum(load.steps for load in loads),
            values=max((load.values for load in loads), default=0),
            held=max((load.held for load in loads), default=0),
            jobs=sum(load.jobs for load in loads),
        )

    @property
    def workers(self) -> int:
        """Depends on nothing that varies between runs, since the threads of each affect rounding."""
        if self.steps * (STEP_SECONDS + VALUE_SECONDS * self.values) < WORTHWHILE_SECONDS:
            return 1
        threads = math.ceil(self.values / VALUES_PER_CORE)
        room = MEMORY_SHARE * total_memory() // (WORKER_BYTES + 2 * self.values * self.held)
        return max(1, min(self.jobs, cores() // threads, int(room)))
