"""Fitted classifiers with their scores, as stored."""

from collections.abc import Sequence

from asc_kedro.runtime.arrays import Floats, read_arrays
from asc_kedro.runtime.records import Record
from asc_kedro.runtime.store import Entry

FINAL = "final"
CLINICAL, SLIDES = "clinical", "slides"
"""With covariates: a model of them alone, and the final model without them."""
LOGITS = "logits.safetensors"


class Fit(Record):
    """One method, fitted for one fold from one seed."""

    method: str
    fold: str
    seed: int
    kind: str
    """The method that loads `model`, as the registry names it."""
    model: Entry
    projection: Entry | None = None
    """What a bag goes through before `model` scores it."""
    context: float = 0
    """Its neighbours' share of a tile's score."""
    damps_stain: bool = False
    scores: Entry
    share: float = 0
    """Of the default blend."""
    phrase: str = ""
    """What the method is, in plain words."""
    sentence: str = ""
    """What was done, for a paper. A method that only serves for comparison has none."""
    parameters: dict[str, float | str] = {}  # noqa: RUF012
    thresholds: tuple[float, ...] | None = None
    """Only a calibrated fit has its own."""

    def logits(self) -> tuple[Floats, Floats]:
        """Read the logits, (slides, heads, outputs), of the fold's check and unseen slides.

        A check slide's come from a fit that left it out.
        """
        arrays = read_arrays(self.scores.folder / LOGITS, ["check", "unseen"])
        return arrays["check"], arrays["unseen"]

    def tile_logits(self, places: Sequence[int]) -> list[Floats]:
        """Read the tile logits, (tiles, outputs), of unseen slides whose tiles have coordinates."""
        arrays = read_arrays(self.scores.folder / LOGITS, {f"tiles.{place}" for place in places})
        return [arrays[f"tiles.{place}"] for place in places]


class Fits(Record):
    """A pipeline's fits, and a note on each method that it had to leave out."""

    fits: tuple[Fit, ...] = ()
    notes: tuple[str, ...] = ()


def on_encoder(method: str, encoder: str) -> str:
    """Name a method in a study of several encoders, such as `dsmil@uni`."""
    return f"{method}@{encoder}"


def split_encoder(name: str) -> tuple[str, str]:
    """Give the method and the encoder, which is empty where the name has none."""
    method, _, encoder = name.partition("@")
    return method, encoder


def gather(*parts: Fits) -> Fits:
    return Fits(
        fits=tuple(fit for part in parts for fit in part.fits),
        notes=tuple(note for part in parts for note in part.notes),
    )
