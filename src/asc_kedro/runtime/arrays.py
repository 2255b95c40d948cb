"""Names for NumPy arrays, and their file format."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

from asc_kedro.runtime.records import FORMAT, check_format

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Pixels = NDArray[np.uint8]
"""RGB, channels last."""


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    packed = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    path.write_bytes(save(packed, metadata={"version": str(FORMAT)}))


def read_arrays(path: Path, names: Collection[str] | None = None) -> dict[str, NDArray[Any]]:
    """Read all arrays, or those of the named ones that the file has."""
    with safe_open(path, "numpy") as file:
        check_format(int(file.metadata()["version"]), path)
        present = file.keys()
        return {name: file.get_tensor(name) for name in present if names is None or name in names}
