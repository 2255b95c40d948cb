"""Drawing on a slide's thumbnail: its tiles, its annotation, and heatmaps."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from PIL import Image, ImageDraw

from asc_kedro.runtime.arrays import Floats, Integers
from asc_kedro.slides.records import TiledSlide

TILE, LESION = (0, 140, 90), "#003cc8"
HEAT = np.array(
    [
        (0, 90, 100, 0),
        (0, 130, 130, 70),
        (0, 175, 110, 190),
        (130, 220, 40, 240),
        (255, 240, 0, 255),
    ]
)
"""Red, green, blue and opacity, from a score of 0 to one of 1. No common stain has these hues."""


@dataclass(frozen=True)
class Canvas:
    """A picture, and how level-0 pixels map onto it."""

    image: Image.Image
    origin: Integers
    scale: float

    @classmethod
    def of(cls, slide: TiledSlide, side: int) -> "Canvas":
        grid = slide.tiling.grid
        extent = np.array([grid.columns, grid.rows]) * grid.span
        scale = side / extent.max()
        width, height = np.maximum(1, np.rint(extent * scale)).astype(int).tolist()
        with Image.open(slide.thumbnail) as thumbnail:
            return cls(thumbnail.resize((width, height)), np.array(grid.origin), scale)

    @classmethod
    def blank(cls, coords: Integers, span: int, side: int) -> "Canvas":
        """Frame tiles whose slide is not at hand."""
        extent = np.ptp(coords, axis=0) + span
        width, height = np.ceil(extent * side / extent.max()).astype(int).tolist()
        return cls(Image.new("RGB", (width, height), "white"), coords.min(0), side / extent.max())

    def outline_tiles(self, coords: Integers, span: int) -> None:
        draw = ImageDraw.Draw(self.image, "RGBA")
        for box in self._boxes(coords, span):
            # Outlines would hide the tissue where tiles are only a few pixels wide.
            draw.rectangle(
                box, **({"outline": TILE} if span * self.scale > 6 else {"fill": (*TILE, 70)})
            )

    def outline_area(self, area: Any, colour: str = LESION) -> None:
        draw = ImageDraw.Draw(self.image)
        for ring in shapely.get_rings(shapely.get_parts(area)):
            draw.line(
                ((np.array(ring.coords) - self.origin) * self.scale).ravel().tolist(), colour, 2
            )

    def heat(self, coords: Integers, span: int, scores: Floats) -> None:
        """Tint each tile by its score in [0, 1]: from clear, through green, to yellow."""
        colours = heat_colours(scores)
        layer = Image.new("RGBA", self.image.size)
        draw, boxes = ImageDraw.Draw(layer), self._boxes(coords, span)
        for index in np.argsort(scores).tolist():
            draw.rectangle(
                boxes[index], (*colours[index, :3].tolist(), int(0.7 * colours[index, 3]))
            )
        self.image.paste(layer, mask=layer)

    def _boxes(self, coords: Integers, span: int) -> list[list[float]]:
        corners = coords - self.origin
        boxes: list[list[float]] = (np.hstack([corners, corners + span]) * self.scale).tolist()
        return boxes


def heat_colours(scores: Floats) -> Integers:
    stops = np.linspace(0, 1, len(HEAT))
    return np.stack([np.interp(scores, stops, channel) for channel in HEAT.T], 1).astype(int)


def encoded(image: Image.Image, kind: str = "JPEG") -> bytes:
    options = {"quality": 85} if kind == "JPEG" else {"compress_level": 1}
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()
