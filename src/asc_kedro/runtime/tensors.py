"""Saving and loading tensors."""

from collections.abc import Mapping
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from asc_kedro.runtime.files import atomic
from asc_kedro.runtime.records import FORMAT, check_format


def write_tensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    packed = {name: tensor.detach().contiguous() for name, tensor in tensors.items()}
    with atomic(path) as scratch:
        scratch.touch()
        mode = scratch.stat().st_mode
        save_file(packed, scratch, metadata={"version": str(FORMAT)})
        # safetensors makes files private, which would lock colleagues out of a shared store.
        scratch.chmod(mode)


def read_tensors(path: Path, device: str = "cpu") -> dict[str, Tensor]:
    with safe_open(path, "pt", device=device) as file:
        check_format(int(file.metadata()["version"]), path)
        return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
