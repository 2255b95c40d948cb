"""What a study predicts. Each kind of task is one file, and importing that file registers it."""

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
