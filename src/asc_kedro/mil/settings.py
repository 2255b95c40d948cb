"""How MIL classifiers are trained."""

import math
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from asc_kedro.methods.registry import METHODS, NETWORKS, RESERVED
from asc_kedro.runtime.records import Settings
from asc_kedro.space.settings import Reduction

LINEAR = ("mean_pool", "probe")
"""The methods that are fitted beside the networks."""
INTERPOLATED, SEARCHED = "+interpolate", "+search"
STEPS, FEWEST_EPOCHS, MOST_EPOCHS = 1000, 10, 20


def _known(kind: str) -> str:
    is_path = "." in kind and all(part.isidentifier() for part in kind.split("."))
    if kind not in NETWORKS and not is_path:
        raise ValueError(
            f"{kind} is none of {', '.join(NETWORKS)}, nor a path such as my_module.MyNet"
        )
    return kind


def _as_path(given: object) -> object:
    return f"{given.__module__}.{given.__qualname__}" if isinstance(given, type) else given


Kind = Annotated[str, BeforeValidator(_as_path), AfterValidator(_known)]


class Training(Settings):
    """What a single training depends on."""

    model: Kind = "dsmil"
    """The main network: `dsmil`, `abmil`, `mean`, `max`, `clam_sb`, `transmil`, or [your own](python.md)."""
    epochs: int | None = Field(default=None, ge=1)
    """Passes over the training slides, one bag a step. By default enough for 1,000 steps, within 10 and 20."""
    learning_rate: float = Field(default=1e-3, gt=0)
    """Adam's, at the start of a cosine decay."""
    weight_decay: float = Field(default=1e-3, ge=0)
    """Adam's L2 penalty."""
    start: Literal["contrast", "zero", "orthogonal"] = "contrast"
    """How classifiers start. `contrast` points the tile classifier from one class's mean to the other's."""
    standardise: bool = True
    """Scale features by the training slides' statistics. The published recipe does not."""

    def epochs_on(self, slides: int) -> int:
        return self.epochs or min(MOST_EPOCHS, max(FEWEST_EPOCHS, math.ceil(STEPS / slides)))

    def steps(self, slides: int) -> int:
        return slides * self.epochs_on(slides)


class MilSettings(Reduction, Training):
    """MIL classifiers."""

    others: tuple[Kind, ...] = ("abmil",)
    """Further networks, which are trained without the search and join the final blend."""
    seeds: int = Field(default=3, ge=1, le=1000)
    """How many independently trained models are reported for each method."""

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        paths = [kind for kind in self.networks if kind not in NETWORKS]
        names = [*METHODS, *RESERVED, *(path.rpartition(".")[2] for path in paths)]
        if twice := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"two methods would be called {min(twice)}. Rename your class")
        return self

    @property
    def networks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([self.model, *self.others]))

    @property
    def names(self) -> list[str]:
        """Name every method that these settings can give."""
        main, *others = (kind.rpartition(".")[2] for kind in self.networks)
        return [*LINEAR, main, main + INTERPOLATED, main + SEARCHED, *others]

    @property
    def training(self) -> Training:
        return Training(**self.model_dump(include=set(Training.model_fields)))
