"""Tuning a process that is ours: a command's or a worker's. The library leaves its caller's as it is."""

import ctypes
import os
import platform
from functools import cache
from typing import Any

_claimed = False


def claim() -> None:
    """Tune this process for fitting and embedding on a CPU."""
    global _claimed
    _claimed = True
    # oneDNN compiles a kernel for each padded size and layer, and by default keeps too few.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "8192")
    # glibc returns each freed tensor to the kernel, and faulting it back in costs a third of the time.
    if _glibc():
        trim_threshold, mmap_threshold = -1, -3
        _glibc().mallopt(trim_threshold, 256 * 2**20)
        _glibc().mallopt(mmap_threshold, 32 * 2**20)


def is_claimed() -> bool:
    return _claimed


def release_freed_memory() -> None:
    """Hand the heap's holes back. Between bags that are kept, they would outgrow the bags."""
    if _glibc():
        _glibc().malloc_trim(0)


@cache
def _glibc() -> Any:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
