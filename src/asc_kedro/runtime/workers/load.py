"""How many processes a CPU should give a stage. A small bag keeps only one core busy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from asc_kedro.runtime.cores import cores
from asc_kedro.runtime.memory import total_memory

WORTHWHILE_SECONDS = 10
"""Shorter work gains less than starting workers costs."""
VALUES_PER_CORE = 2**20
WORKER_BYTES = 2**30
MEMORY_SHARE = 1 / 2


class Pace(NamedTuple):
    """The seconds of a training step, of each value in its bags, and of a multiplication in a large product."""

    step: float
    value: float
    product: float


USUAL_CORE = Pace(3e-4, 4e-9, 2e-11)


@dataclass(frozen=True)
class Load:
    """Jobs and their cost. Each holds `held` bytes.

    The cost is `steps` of training on `values` values each, and other work as long as so many `products`.
    """

    steps: float = 0
    values: float = 0
    products: float = 0
    held: float = 0
    jobs: int = 1

    @classmethod
    def together(cls, loads: Sequence["Load"]) -> "Load":
        steps = sum(load.steps for load in loads)
        return cls(
            steps=steps,
            values=sum(load.steps * load.values for load in loads) / max(1, steps),
            products=sum(load.products for load in loads),
            held=max((load.held for load in loads), default=0),
            jobs=sum(load.jobs for load in loads),
        )

    def seconds(self, pace: Pace) -> float:
        return self.steps * (pace.step + pace.value * self.values) + self.products * pace.product

    @property
    def workers(self) -> int:
        """Depends on nothing that varies between runs, since the threads of each affect rounding."""
        if self.seconds(USUAL_CORE) < WORTHWHILE_SECONDS:
            return 1
        threads = max(1, math.ceil(self.values / VALUES_PER_CORE))
        room = MEMORY_SHARE * total_memory() // (WORKER_BYTES + self.held)
        return max(1, min(self.jobs, cores() // threads, int(room)))
