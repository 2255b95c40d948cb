"""The device that tensors live on, and the precision of products there."""

import platform
from dataclasses import dataclass
from functools import cache

import torch

from asc_kedro.runtime.cores import cores
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.gpus import check_gpu
from asc_kedro.runtime.memory import free_memory, share
from asc_kedro.runtime.process import is_claimed

FAST_FP16_FROM = (7, 0)
"""Some GPUs before the V100 are many times slower in fp16 than in fp32."""


@dataclass(frozen=True)
class Device:
    name: str = "cpu"
    dtype: torch.dtype = torch.float32
    """Of the classifiers' products. It is never fp16, in which their gradients would vanish."""
    fp16: bool = False
    """Whether encoders use fp16, for want of bf16."""
    mps: bool = False
    """Whether tiles are embedded on a Mac's GPU. It has no float64, so all else stays on the CPU."""

    @property
    def is_gpu(self) -> bool:
        return self.name.startswith("cuda")

    @property
    def embedder(self) -> str:
        """The device that a frozen encoder runs on."""
        return "mps" if self.mps else self.name

    @property
    def half(self) -> torch.dtype | None:
        """The 16-bit type of an encoder's products, unless they have 32 bits."""
        if self.fp16:
            return torch.float16
        return self.dtype if self.dtype == torch.bfloat16 else None

    @property
    def precision(self) -> str:
        return str(self.half or self.dtype).removeprefix("torch.")

    def autocast(self) -> torch.autocast:
        kind = torch.device(self.name).type
        return torch.autocast(kind, self.half, enabled=self.half is not None)

    def total_memory(self) -> int:
        return torch.cuda.mem_get_info(self.name)[1]

    def free_memory(self) -> int:
        """Count the bytes that this process may plan with."""
        if not self.is_gpu:
            return share(free_memory())
        cached = torch.cuda.memory_reserved(self.name) - torch.cuda.memory_allocated(self.name)
        return share(torch.cuda.mem_get_info(self.name)[0] + cached)


@cache
def choose_device(name: str = "auto", precision: str = "auto") -> Device:
    """Prefer a GPU, and 16-bit products where the hardware has them."""
    if is_claimed():
        torch.set_num_threads(min(torch.get_num_threads(), cores()))
    if name in ("auto", "cuda"):
        check_gpu()
    if name == "auto":
        name = next(filter(_is_available, ("cuda", "mps")), "cpu")
    elif name != "cpu" and not _is_available(name):
        raise UserError(
            f"PyTorch finds no GPU on {platform.node()}. To do without, set runtime.device=cpu."
        )
    if precision == "auto":
        precision = _native_precision(name)
    return Device(
        "cpu" if name == "mps" else name,
        torch.bfloat16 if precision == "bf16" else torch.float32,
        fp16=precision == "fp16",
        mps=name == "mps",
    )


def _is_available(gpu: str) -> bool:
    return torch.cuda.is_available() if gpu == "cuda" else torch.backends.mps.is_available()


def _native_precision(name: str) -> str:
    if name == "cpu":
        return "bf16" if torch.cpu.get_capabilities().get("avx512_bf16") else "fp32"
    if name == "mps":
        return "fp16"
    if torch.cuda.is_bf16_supported(including_emulation=False):
        return "bf16"
    return "fp16" if torch.cuda.get_device_capability() >= FAST_FP16_FROM else "fp32"
