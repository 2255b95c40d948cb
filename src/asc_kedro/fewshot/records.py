"""What is kept of a retrieval's tuning, and the examples that the report shows."""

from typing import Literal

from asc_kedro.runtime.records import Record
from asc_kedro.runtime.store import Entry

TUNED = "tuned.json"
GALLERY = "gallery.safetensors"
EXAMPLE_TILES = "tiles.safetensors"
EXAMPLES = "examples.json"


class GridPoint(Record):
    """One setting, and its AUC on the check slides."""

    flatten: int
    k: int
    similarity: float
    temperature: float
    auc: float


class Tuned(Record):
    """One output's retrieval. Its logit is `scale * (score - threshold)`."""

    chosen: GridPoint
    grid: tuple[GridPoint, ...]
    threshold: float
    scale: float
    slides: int


class Retrieval(Record):
    """A model's settings. With `pool`, a slide is reduced to one vector before it is scored."""

    outputs: tuple[Tuned, ...]
    anchors: int
    pool: Literal["mean", "max"] | None = None


class Neighbour(Record):
    slide: str
    similarity: float


class Example(Record):
    """A query slide's anchor tile, and the gallery tiles nearest to it."""

    slide: str
    output: str
    positives: tuple[Neighbour, ...]
    negatives: tuple[Neighbour, ...]


class Examples(Record):
    """`tiles` holds each example's pixels: the anchor, then its positives and its negatives."""

    examples: tuple[Example, ...] = ()
    tiles: Entry | None = None
