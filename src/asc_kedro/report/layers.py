"""All that is drawn of one slide, in one file: its thumbnail, its tiles' scores and its annotation."""

import hashlib
import io
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from PIL import Image

from asc_kedro.bags.records import Bag
from asc_kedro.runtime.arrays import Floats, Integers, read_arrays, write_arrays
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.slides.annotations.lesions import Lesions
from asc_kedro.slides.records import TiledSlide

LAYERS = "layers.safetensors"


@dataclass(frozen=True)
class Layers:
    """Positions are in level-0 pixels. What a slide lacks is empty.

    Shapes: coords (tiles, 2); scores (tiles, outputs); outline (points, 2), whose closed rings end
    at `ring_ends`; jpeg (bytes,). The `frame` (left, top, width, height) is what the thumbnail shows.
    """

    frame: Integers
    span: Integers
    coords: Integers
    scores: Floats
    outline: Floats
    ring_ends: Integers
    jpeg: Integers

    @classmethod
    def read(cls, path: Path) -> "Layers":
        return cls(**read_arrays(path))

    def write(self, path: Path) -> None:
        write_arrays(path, {field.name: getattr(self, field.name) for field in fields(self)})

    def thumbnail(self) -> Image.Image | None:
        return Image.open(io.BytesIO(self.jpeg.tobytes())) if len(self.jpeg) else None

    def rings(self) -> list[Floats]:
        return np.split(self.outline, self.ring_ends)[:-1]

    def top(self, output: int, count: int) -> Integers:
        """Number the highest-scoring tiles, best first."""
        return np.argsort(-self.scores[:, output], kind="stable")[:count]


def frame_of(slide: TiledSlide) -> Integers:
    """Give the left, top, width and height of what the slide's thumbnail shows."""
    grid = slide.tiling.grid
    return np.array([*grid.origin, grid.columns * grid.span, grid.rows * grid.span])


def rings_of(annotation: Entry) -> list[Floats]:
    """Give the outlines of the lesions and of their holes, each (points, 2), true to a pixel."""
    parts = shapely.get_parts(Lesions.at(annotation).area().simplify(1))
    return [shapely.get_coordinates(ring) for ring in shapely.get_rings(parts)]


def layers_job(
    slide: TiledSlide | None,
    bag: Bag | None,
    scores: Floats | None,
    annotation: Entry | None = None,
) -> Job | None:
    """Give the job that stores a slide's layers. Features without coordinates have none."""
    scored = bag if scores is not None and bag and bag.summary.span else None
    if not slide and not scored:
        return None
    inputs = {
        "tiles": slide and slide.identity,
        "bag": scored and scored.entry.digest,
        "scores": None if scores is None else hashlib.sha256(scores.tobytes()).hexdigest(),
        "annotation": annotation and annotation.digest,
    }
    return Job("layers", 1, inputs, partial(_write, slide, scored, scores, annotation))


def _write(
    slide: TiledSlide | None,
    bag: Bag | None,
    scores: Floats | None,
    annotation: Entry | None,
    folder: Path,
) -> None:
    coords = None
    if bag and scores is not None:
        # A bag lacks the tiles that were corrupt.
        coords = slide.coords() if slide and slide.tiling.count == len(scores) else bag.coords()
    if coords is None or scores is None:
        coords, scores = np.empty((0, 2), int), np.empty((0, 0))
    if slide:
        span, frame = slide.tiling.grid.span, frame_of(slide)
    else:
        assert bag and bag.summary.span
        span = bag.summary.span
        frame = np.r_[coords.min(0), np.ptp(coords, axis=0) + span]
    rings = rings_of(annotation) if annotation else []
    Layers(
        frame=np.array(frame, np.int64),
        span=np.array(span),
        coords=coords.astype(np.int32),
        scores=scores.astype(np.float32),
        outline=np.vstack([np.empty((0, 2)), *rings]).astype(np.float32),
        ring_ends=np.cumsum([len(ring) for ring in rings], dtype=np.int64),
        jpeg=np.frombuffer(slide.thumbnail.read_bytes() if slide else b"", np.uint8),
    ).write(folder / LAYERS)
