"""Drawing on a picture of a slide: its tiles, its annotation, and heatmaps."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from asc_kedro.runtime.arrays import Floats, Integers

TILE, LESION, BARE_TILE = (0, 140, 90), "#003cc8", (196, 200, 206)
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
OPACITY = 0.8


@dataclass(frozen=True)
class Canvas:
    """A picture, and how level-0 pixels map onto it."""

    image: Image.Image
    origin: Integers
    scale: float

    @classmethod
    def of(cls, picture: Image.Image | None, frame: Integers, side: int) -> "Canvas":
        """Fit a picture of the `frame` (left, top, width, height) within `side` pixels."""
        scale = side / frame[2:].max()
        width, height = np.maximum(1, np.rint(frame[2:] * scale)).astype(int).tolist()
        picture = picture or Image.new("RGB", (1, 1), "white")
        return cls(picture.resize((width, height)), frame[:2], scale)

    def in_grey(self) -> "Canvas":
        return replace(self, image=self.image.convert("L").convert("RGB"))

    def fill_tiles(self, coords: Integers, span: int) -> None:
        draw = ImageDraw.Draw(self.image)
        for box in self._boxes(coords, span):
            draw.rectangle(box, BARE_TILE)

    def outline_tiles(self, coords: Integers, span: int) -> None:
        draw = ImageDraw.Draw(self.image, "RGBA")
        for box in self._boxes(coords, span):
            # Outlines would hide the tissue where tiles are only a few pixels wide.
            draw.rectangle(
                box, **({"outline": TILE} if span * self.scale > 6 else {"fill": (*TILE, 70)})
            )

    def number_tiles(self, coords: Integers, span: int) -> None:
        draw, font = ImageDraw.Draw(self.image), ImageFont.load_default(self.image.width // 40 + 8)
        for number, centre in enumerate(
            ((coords - self.origin + span / 2) * self.scale).tolist(), 1
        ):
            draw.text(centre, str(number), "black", font, "mm", stroke_width=2, stroke_fill="white")

    def outline(self, rings: Iterable[Floats], colour: str = LESION) -> None:
        draw = ImageDraw.Draw(self.image)
        for ring in rings:
            points = ((ring - self.origin) * self.scale).ravel().tolist()
            draw.line(points, "white", 5)
            draw.line(points, colour, 3)

    def heat(self, coords: Integers, span: int, scores: Floats) -> None:
        """Tint each tile by its score in [0, 1]: from clear, through green, to yellow."""
        colours = (heat_colours(scores) * (1, 1, 1, OPACITY)).astype(int).tolist()
        layer = Image.new("RGBA", self.image.size)
        draw, boxes = ImageDraw.Draw(layer), self._boxes(coords, span)
        for index in np.argsort(scores).tolist():
            draw.rectangle(boxes[index], tuple(colours[index]))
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
