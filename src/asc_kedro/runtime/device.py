"""The device that tensors live on, and the precision of products there."""

import ctypes
import os
import platform
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch

from asc_kedro.runtime.cores import cores
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.memory import free_memory, share


@dataclass(frozen=True)
class Device:
    name: str = "cpu"
    dtype: torch.dtype = torch.float32

    @property
    def is_gpu(self) -> bool:
        return self.name.startswith("cuda")

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.")

    def autocast(self) -> torch.autocast:
        kind = torch.device(self.name).type
        return torch.autocast(kind, torch.bfloat16, enabled=self.dtype == torch.bfloat16)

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
    """Prefer a GPU, and bf16 where the hardware multiplies it natively."""
    torch.set_num_threads(min(torch.get_num_threads(), cores()))
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError(
            f"PyTorch finds no GPU on {platform.node()}. To do without, set runtime.device=cpu."
        )
    if name == "cpu":
        _keep_freed_memory()
        # oneDNN compiles a kernel for each padded size and layer, and by default keeps too few.
        os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "8192")
    bf16 = _has_native_bf16(name) if precision == "auto" else precision == "bf16"
    return Device(name, torch.bfloat16 if bf16 else torch.float32)


def _has_native_bf16(name: str) -> bool:
    if name == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16", False))


def _keep_freed_memory() -> None:
    """Stop glibc returning each freed tensor to the kernel: faulting it back in costs a third."""
    if _glibc():
        trim_threshold, mmap_threshold = -1, -3
        _glibc().mallopt(trim_threshold, 256 * 2**20)
        _glibc().mallopt(mmap_threshold, 32 * 2**20)


def release_freed_memory() -> None:
    """Hand the heap's holes back. Between bags that are kept, they would outgrow the bags."""
    if _glibc():
        _glibc().malloc_trim(0)


@cache
def _glibc() -> Any:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
