"""Which operations make a tile's views."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from asc_kedro.runtime.records import Settings

Operation = Literal[
    "ShearX",
    "ShearY",
    "TranslateX",
    "TranslateY",
    "Rotate",
    "Solarize",
    "Contrast",
    "Color",
    "Brightness",
    "Sharpness",
    "Haematoxylin",
    "Eosin",
    "Hue",
    "Blur",
]
Fill = Literal["white", "black", "reflect"]
PUBLISHED: tuple[Operation, ...] = (
    *("ShearX", "ShearY", "TranslateX", "TranslateY", "Rotate"),
    *("Solarize", "Contrast", "Color", "Brightness", "Sharpness"),
)
ONE_SIDED = ("Solarize", "Blur")


class OperationSettings(Settings):
    """What a view depends on."""

    operations: tuple[Operation, ...] = get_args(Operation)
    """The paper's ten, and four of ours. Each gives a training tile one more view, and the search one more bound."""
    negated: tuple[Operation, ...] = ()
    """The operations whose sign is -1. A negated `Brightness` darkens."""
    fill: Fill = "white"
    """What shows where a geometric operation uncovers the tile."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(self.operations)) < len(self.operations):
            raise ValueError("operations lists an operation twice")
        if one_sided := set(self.negated) & set(ONE_SIDED):
            raise ValueError(f"{min(one_sided)} is one-sided and cannot be negated")
        return self

    def sign(self, operation: Operation) -> int:
        return -1 if operation in self.negated else 1


class AugmentSettings(OperationSettings):
    """The operations."""

    view_tiles: Annotated[int, Field(ge=1)] | Literal["all"] = 16
    """Tiles of a training slide that get true views. The others' are predicted. `all` is the paper's."""

    @property
    def operation_settings(self) -> OperationSettings:
        return OperationSettings(**self.model_dump(include=set(OperationSettings.model_fields)))


class CorruptionSettings(Settings):
    """A test of robustness."""

    test: bool = False
    """Give each tile of each test slide one of CAMELYON16-C's nine corruptions."""
    seed: int = Field(default=0, ge=0)
    """Of each tile's corruption and severity."""
