"""How galleries are drawn, and how retrieval is tuned."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from asc_kedro.bags.records import BagSize
from asc_kedro.methods.registry import BASELINES
from asc_kedro.runtime.records import Settings
from asc_kedro.space.settings import Count, Reduction


def _known(kind: str) -> str:
    if kind not in BASELINES:
        raise ValueError(f"{kind} is none of {', '.join(BASELINES)}")
    return kind


REPEATS = 3
PUBLISHED = {
    "repeats": 5,
    "slides": 8,
    "negative_slides": 0,
    "lesion_tiles": (1000, 3000),
    "max_tiles": 10_000_000,
    "width": "all",
    "bag_tiles": "all",
    "context": False,
    "damp_stain": False,
    "centre": False,
    "flatten": (0,),
    "anchors": 1,
    "temperature": (10, 5, 20, 30, 40),
    "k": (20, 5, 10, 30, 40),
    "similarity": (0.9, 0.88, 0.89, 0.91, 0.92),
}


class GallerySettings(Settings):
    """What a gallery depends on."""

    slides: Count | None = None
    """Positive slides in a gallery. By default four fifths of the eligible ones, within 8 and 32."""
    negative_slides: int | None = Field(default=None, ge=0)
    """Negative slides that add their tiles. By default as many as there are positive ones."""
    lesion_tiles: tuple[int, int] | None = None
    """The least and most lesion tiles of an eligible slide. By default, a quarter of the cohort's median or more."""
    max_tiles: Count = 30_000
    """Tiles on each side of a gallery. More are sampled down."""


class IncSettings(Reduction, GallerySettings):
    """Retrieval: lists are tuned on the check slides, from their first value."""

    preset: Literal["adaptive", "published"] = "adaptive"
    """`published` makes the paper's values the defaults of the other parameters."""
    repeats: int | None = Field(default=None, ge=1, le=1000)
    """How many galleries are drawn, each reported as a seed. By default 3, or 1 on bags larger than `bag_tiles`."""
    clusters: Count = 256
    """Where bags have more than `bag_tiles` tiles, each side of a gallery is summarised by so many clusters."""
    centre: bool = True
    """Subtract the gallery's mean before normalising."""
    flatten: tuple[Annotated[int, Field(ge=0)], ...] | None = Field(default=None, min_length=1)
    """How many of the gallery's widest directions are narrowed to the next's width: 16 or 0, and 0 if projected."""
    k: tuple[Count, ...] | None = Field(default=None, min_length=1)
    """Neighbours on each side. By default, around a third of the square root of the positive tiles."""
    similarity: tuple[float, ...] | None = Field(default=None, min_length=1)
    """The paper's t, above which a tile is related to the anchor. By default, quantiles of the cohort's own."""
    temperature: tuple[float, ...] = Field(default=(10, 2, 5, 20, 40), min_length=1)
    """Sharpens the weights of related tiles."""
    anchors: Count = 3
    """How many top tiles' scores are averaged."""
    baselines: tuple[Annotated[str, AfterValidator(_known)], ...] = tuple(BASELINES)
    """Which baselines run beside INC."""
    curve: tuple[Count, ...] = ()
    """Numbers of gallery slides, such as `[1,2,4,8]`, for a curve in the report. Each runs INC once more."""

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        single = [
            key
            for key in ("flatten", "k", "similarity", "temperature")
            if isinstance(given.get(key), int | float)
        ]
        preset = PUBLISHED if given.get("preset") == "published" else {}
        return {**preset, **given, **{key: [given[key]] for key in single}}

    def galleries(self, size: BagSize) -> int:
        """On large bags each gallery costs a pass over all tiles, for each class."""
        return self.repeats or (1 if self.trained(size).tiles < size.tiles else REPEATS)

    def flatnesses(self, projected: bool) -> tuple[int, ...]:
        """A projection has narrowed the widest directions already."""
        return self.flatten or ((0,) if projected else (16, 0))

    @property
    def names(self) -> list[str]:
        return ["inc", *dict.fromkeys(self.baselines)]

    @property
    def gallery(self) -> GallerySettings:
        return GallerySettings(**self.model_dump(include=set(GallerySettings.model_fields)))
