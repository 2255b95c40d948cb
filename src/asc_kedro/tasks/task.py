"""What every task defines, from a slide's target to the words that report its result.

Shapes throughout: targets (slides, the numbers of a target); scores (slides, outputs).
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import ModelWrapValidatorHandler, model_serializer, model_validator

from asc_kedro.runtime.arrays import Floats, Integers
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.records import Record
from asc_kedro.stats.cases import Cases
from asc_kedro.stats.intervals import Estimate
from asc_kedro.stats.outcomes import Outcomes
from asc_kedro.stats.regression import Likelihood

if TYPE_CHECKING:
    from torch import Tensor

Target = tuple[int | float, ...]
"""What is known of one slide: 0 or 1 for each class, a number, or a time and whether it ended in an event."""

TASKS: dict[str, type["Task"]] = {}
"""Every task's class, by its `kind`."""


class Metric(NamedTuple):
    """A metric's name in a report, and a sentence on what it means."""

    name: str
    meaning: str = ""


class Checks(NamedTuple):
    """What a fold knows when it calibrates: its check slides, and the patients that a model is for.

    Weights add up to 1 for each patient. The `typical` slides are the validation slides or, without
    any, the training slides.
    """

    targets: Floats
    weights: Floats
    patients: Integers
    typical_targets: Floats
    typical_weights: Floats
    training_targets: Floats

    @property
    def prevalence(self) -> Floats:
        """The mean of each of a target's numbers."""
        return np.asarray(np.average(self.typical_targets, 0, self.typical_weights))


class Task(Record, ABC):
    """A subclass that gives `kind` a default is a task, and `Task(kind=...)` makes one of it.

    A method gives a logit for each of the task's `outputs`. The task turns logits into scores, and
    scores into calls by its thresholds, which are whatever numbers it chooses on the check slides.
    """

    kind: str
    classes: tuple[str, ...] = ()

    has_classes: ClassVar[bool] = False
    """Whether each output is a class that a slide has or lacks, as annotations and INC require."""
    reads: ClassVar[str]
    """What the table holds for it: `classes`, `grades`, `numbers` or `times`."""
    fewest_checks: ClassVar[int] = 1
    """How many check patients a fold needs."""
    headline: ClassVar[str]
    """The metric on which methods are compared."""
    side_metrics: ClassVar[tuple[str, ...]] = ()
    """Those that a table of methods shows beside it."""
    site_metrics: ClassVar[tuple[str, ...]] = ()
    """Those that a table of sites shows beside it."""
    metrics: ClassVar[dict[str, Metric]]
    linear_model: ClassVar[str]
    loss_name: ClassVar[str]
    calibration_name: ClassVar[str]
    """These three name, for a paper's methods, what `fit_linear`, `losses` and `calibrate` do."""

    def __new__(cls, **fields: Any) -> Self:
        return object.__new__(_class_of(fields["kind"]) if cls is Task else cls)  # type: ignore[return-value]

    @classmethod
    def __pydantic_init_subclass__(cls, **arguments: Any) -> None:
        if "kind" in inspect.get_annotations(cls):
            TASKS[cls.model_fields["kind"].default] = cls

    @model_validator(mode="wrap")
    @classmethod
    def _as_its_kind(cls, value: Any, handler: ModelWrapValidatorHandler[Self]) -> Any:
        return Task(**value) if cls is Task and isinstance(value, dict) else handler(value)  # type: ignore[abstract]

    @model_serializer
    def _with_all_fields(self) -> dict[str, Any]:
        return dict(self)

    # Targets

    @property
    @abstractmethod
    def outputs(self) -> tuple[str, ...]:
        """Name each logit that a method gives for a slide."""

    @property
    @abstractmethod
    def question(self) -> str:
        """Say what is predicted, for a title."""

    @abstractmethod
    def name(self, target: Target) -> str:
        """Put a target into words."""

    def target_of(self, name: str) -> Target:
        """Give the target of a slide of one of the `classes`."""
        return tuple(int(name == output) for output in self.outputs)

    @abstractmethod
    def describe(self, targets: Sequence[Target]) -> str:
        """Sum up a cohort's targets in a line."""

    def group(self, target: Target) -> str:
        """Name the row in which a slide is counted, in a table of the cohort."""
        return self.name(target)

    def strata(self, targets: Sequence[Target]) -> list[Target]:
        """Give each target a key. Every fold gets its share of the patients of each key."""
        return list(targets)

    @abstractmethod
    def scarcest(self, targets: Floats) -> int:
        """Count the slides of the kind that there is least of to learn from, such as the rarest class."""

    @abstractmethod
    def lack(self, targets: Floats, slides: str) -> str | None:
        """Say why nothing can be learned from, or checked on, these `slides`, if that is so."""

    @abstractmethod
    def sides(self, targets: Floats) -> Floats:
        """Mark with 1 the slides whose logit should be high, and the others with 0: (slides, outputs)."""

    # Fitting

    @abstractmethod
    def loss_terms(self, targets: Floats) -> Floats:
        """Give the two numbers on which a slide's loss depends, for each output: (slides, 2, outputs).

        They may depend on all of `targets`, so that training needs only one slide at a time.
        """

    @abstractmethod
    def gradient(self, logits: "Tensor", first: "Tensor", second: "Tensor") -> "Tensor":
        """Differentiate each logit's loss, given its two `loss_terms`. All three broadcast."""

    @abstractmethod
    def losses(self, logits: Floats, targets: Floats) -> Floats:
        """Average the loss over heads and outputs: (slides, members, heads, outputs) to (slides, members)."""

    @abstractmethod
    def fit_linear(self, features: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """Fit penalised weights, (width, outputs), and biases to standardised features, (slides, width)."""

    @abstractmethod
    def likelihood(self, features: Floats, targets: Floats, output: int = 0) -> Likelihood:
        """Give the likelihood of a linear model of one output's calibrated logit."""

    # Scores and calls

    @abstractmethod
    def scores(self, logits: Floats) -> Floats:
        """Turn logits, (slides, heads, outputs), into scores."""

    @abstractmethod
    def ranking(self, logits: Floats, checks: Checks) -> Estimate:
        """Estimate how often the check slides' logits put two of them in the right order."""

    @abstractmethod
    def calibrate(self, logits: Floats, checks: Checks, offsets: Floats) -> tuple[Floats, Floats]:
        """Fit each output's slope and intercept, so that slope * logits + intercept + offsets is calibrated.

        Shapes: logits and offsets (check slides, outputs).
        """

    @abstractmethod
    def thresholds(self, scores: Floats, checks: Checks, calibrated: bool) -> Floats:
        """Choose the numbers by which scores become calls, given the check slides' scores."""

    def require_positive_class(self, setting: str) -> None:
        """Refuse a setting that is about positive calls, unless the task makes such calls."""
        raise UserError(f"{setting} needs a positive class, and this {self.kind} task has none.")

    @property
    @abstractmethod
    def rule(self) -> str:
        """Say in words how a call is made."""

    @abstractmethod
    def calls(self, scores: Floats, thresholds: Floats) -> list[str]:
        """Name each slide's call. `thresholds` are the same for all slides, or a row for each."""

    @abstractmethod
    def columns(self, scores: Floats, thresholds: Floats) -> dict[str, object]:
        """Give the calls with all that explains them, as columns of a table."""

    def target_columns(self, targets: Sequence[Target | None]) -> dict[str, object]:
        return {"label": [self.name(target) if target else "" for target in targets]}

    def shown_output(self, scores: Floats, thresholds: Floats) -> int:
        """Choose the output that one slide's heatmap shows, given its scores, (outputs,)."""
        return 0

    @abstractmethod
    def explain(self, scores: Floats, thresholds: Floats) -> str:
        """Give the figures behind one slide's call, for a caption."""

    # Measuring

    @abstractmethod
    def scale(self, scores: Floats, checks: Checks, calibrated: bool) -> tuple[Floats, Floats]:
        """Give each output's baseline and spread on the check slides, by which folds are compared."""

    @abstractmethod
    def scale_columns(self, baselines: Floats, spreads: Floats) -> dict[str, object]: ...

    @abstractmethod
    def measure(self, cases: Cases, calibration: bool = True) -> dict[str, Estimate]:
        """Estimate every metric, the headline first. `calibration` adds those that need many cases."""

    def facts(self, cases: Cases) -> dict[str, object]:
        """Give what the meanings of the `metrics` leave blank, such as the level of chance."""
        return {"even": 1 / max(1, len(self.classes))}

    def outcomes(self, cases: Cases) -> Outcomes | None:
        """Give the cases' truth, calls and probabilities a column for each class, if there are classes."""
        return None

    def measure_classes(self, cases: Cases) -> dict[str, dict[str, Estimate]]:
        """Estimate each class's metrics against the rest."""
        if not (outcomes := self.outcomes(cases)):
            return {}
        return {name: outcomes.measure(column, True) for column, name in enumerate(self.classes)}

    @abstractmethod
    def misses(self, scores: Floats, targets: Floats, thresholds: Floats) -> Floats:
        """Say how far each slide's score is from its target. It is above 0 where the call is wrong.

        It is NaN where the target cannot tell.
        """


def _class_of(kind: str) -> type[Task]:
    if kind not in TASKS:
        raise UserError(f"There is no task called {kind}. This release knows: {', '.join(TASKS)}.")
    return TASKS[kind]


def named_columns(prefix: str, names: Sequence[str], values: Floats) -> dict[str, object]:
    """Name the columns of `values`, (slides, names), or its single row, (names,)."""
    columns = zip(names, values.T.tolist(), strict=True)
    return {f"{prefix}_{name}": column for name, column in columns}
