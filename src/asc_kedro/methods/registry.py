"""Every method by name, and the user's own by import path.

Classes are named here and imported at first use, so that checking a parameter needs no PyTorch.
"""

import importlib
import inspect
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asc_kedro.runtime.digests import file_digest
from asc_kedro.runtime.errors import UserError

if TYPE_CHECKING:
    from asc_kedro.methods.method import Method

MIL = "asc_kedro.mil.method.Mil"

NETWORKS = {
    "dsmil": MIL,
    "abmil": MIL,
    "mean": MIL,
    "max": MIL,
    "clam_sb": "asc_kedro.mil.torchmil.ClamSb",
    "transmil": "asc_kedro.mil.torchmil.TransMil",
}
"""What `mil.model` and `mil.others` can name."""
BASELINES = {
    "knn_mean": "asc_kedro.fewshot.baselines.KnnMean",
    "knn_max": "asc_kedro.fewshot.baselines.KnnMax",
    "prototype": "asc_kedro.fewshot.baselines.Prototype",
    "simpleshot": "asc_kedro.fewshot.baselines.SimpleShot",
}
"""What `inc.baselines` can name."""
METHODS = {
    "mean_pool": "asc_kedro.methods.mean_pool.MeanPool",
    "probe": "asc_kedro.methods.probe.Probe",
    "inc": "asc_kedro.fewshot.method.Inc",
    **NETWORKS,
    **BASELINES,
}
RESERVED = ("final", "slides", "clinical")
"""The names of blends, and of the model of the covariates."""


def method_named(kind: str, settings: Any) -> "Method":
    return method_class(kind)(kind, settings)


def check_importable(kind: str) -> None:
    if METHODS.get(kind) != MIL:
        method_class(kind)


def method_class(kind: str) -> type["Method"]:
    """Find the class that fits a kind of method. Any `nn.Module` is trained as a MIL network."""
    from torch import nn

    from asc_kedro.methods.method import Method

    found = named_class(kind)
    if not issubclass(found, (Method, nn.Module)):
        raise UserError(f"{kind} is neither a torch.nn.Module nor a Method.")
    return found if issubclass(found, Method) else method_class("dsmil")


def named_class(kind: str) -> type[Any]:
    """Import a class from what is installed or, failing that, from the current folder."""
    module, _, name = METHODS.get(kind, kind).rpartition(".")
    sys.path.append(folder := str(Path.cwd()))
    importlib.invalidate_caches()
    try:
        found = getattr(importlib.import_module(module), name, None)
    except ModuleNotFoundError as error:
        if kind in METHODS:
            raise UserError(f'{kind} needs an extra: pip install "asc-kedro[torchmil]"') from None
        raise UserError(
            f"{kind} cannot be imported: there is no module {error.name}. Install it, or put it "
            f"in {folder}."
        ) from None
    finally:
        del sys.path[-1 - sys.path[::-1].index(folder)]
    if not isinstance(found, type):
        raise UserError(f"The module {module} has no class {name}.")
    return found


def source_digest(kind: str) -> str | None:
    """Hash the file of a user's class, so that editing it fits the method again. A notebook has none."""
    file = (
        None if kind in METHODS else getattr(inspect.getmodule(named_class(kind)), "__file__", None)
    )
    return file_digest(Path(file)) if file else None
