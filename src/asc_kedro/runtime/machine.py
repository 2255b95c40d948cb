"""What recipes and plans need to know of the device that jobs run on."""

from pathlib import Path
from typing import Literal

from asc_kedro.runtime.records import Record

MACHINE = "machine.json"


class Machine(Record):
    precision: Literal["bf16", "fp16", "fp32"]
    gpu_memory: int
    """In bytes. Without a GPU, 0."""


def this_machine(device: str, precision: str) -> Machine:
    from asc_kedro.runtime.device import choose_device

    chosen = choose_device(device, precision)
    return Machine(
        precision="fp16" if chosen.fp16 else "bf16" if chosen.half else "fp32",
        gpu_memory=chosen.total_memory() if chosen.is_gpu else 0,
    )


def write_machine(device: str, precision: str, folder: Path) -> None:
    this_machine(device, precision).write(folder / MACHINE)
