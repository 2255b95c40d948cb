"""What a study predicts. Each kind of task is one file, which only needs to be in this folder."""

import importlib
import pkgutil

from asc_kedro.tasks.binary import Binary
from asc_kedro.tasks.multiclass import Multiclass
from asc_kedro.tasks.multilabel import Multilabel
from asc_kedro.tasks.ordinal import Ordinal
from asc_kedro.tasks.regression import Regression
from asc_kedro.tasks.survival import Survival
from asc_kedro.tasks.task import TASKS, Checks, Target, Task

__all__ = [
    "TASKS",
    "Binary",
    "Checks",
    "Multiclass",
    "Multilabel",
    "Ordinal",
    "Regression",
    "Survival",
    "Target",
    "Task",
]


def _register() -> None:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")


_register()
