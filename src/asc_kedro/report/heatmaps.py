"""A slide's tile scores as a picture, as its top tiles, and as GeoJSON for QuPath."""

import json
from dataclasses import dataclass

import numpy as np
from PIL import Image

from asc_kedro.bags.records import Bag
from asc_kedro.cohort.records import Task
from asc_kedro.report.pictures import Canvas, heat_colours
from asc_kedro.runtime.arrays import Floats, Integers
from asc_kedro.slides.reader import TileReader
from asc_kedro.slides.records import TiledSlide

TOP_TILES = 8


@dataclass(frozen=True)
class Heatmap:
    """Shapes: coords (tiles, 2); scores (tiles, outputs). `output` is the one that is drawn."""

    slide: TiledSlide | None
    coords: Integers
    span: int
    scores: Floats
    output: int

    @classmethod
    def of(
        cls, slide: TiledSlide | None, bag: Bag, scores: Floats, output: int
    ) -> "Heatmap | None":
        """Tiles that have no place have no heatmap."""
        coords = slide.coords() if slide and slide.tiling.count == len(scores) else bag.coords()
        span = slide.tiling.grid.span if slide else bag.summary.span
        if coords is None or not span:
            return None
        return cls(slide, coords, span, scores, output)

    def canvas(self, side: int) -> Canvas:
        canvas = (
            Canvas.of(self.slide, side)
            if self.slide
            else Canvas.blank(self.coords, self.span, side)
        )
        canvas.heat(self.coords, self.span, self.scores[:, self.output])
        return canvas

    def top_tiles(self, count: int = TOP_TILES) -> Image.Image | None:
        """Lay the highest-scoring tiles side by side, best first."""
        if not self.slide:
            return None
        reader = TileReader(self.slide)
        best = self.coords[np.argsort(-self.scores[:, self.output])[:count]]
        pixels, _ = reader.read(reader.indices_of(best))
        return Image.fromarray(
            np.hstack(list(np.pad(pixels, ((0, 0), (0, 0), (0, 4), (0, 0)), constant_values=255)))
        )

    def geojson(self, task: Task) -> bytes:
        """Write each tile with its colour and its scores. QuPath counts from the slide's bounds."""
        corners = self.coords - (self.slide.tiling.grid.origin if self.slide else 0)
        square = self.span * np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
        names = [f"score_{name}" for name in task.outputs]
        rings = (corners[:, None] + square).tolist()
        colours = heat_colours(self.scores[:, self.output])[:, :3].tolist()
        features = [
            {
                "type": "Feature",
                "geometry": {"type": "Polygon", "coordinates": [ring]},
                "properties": {
                    "objectType": "tile",
                    "color": colour,
                    "measurements": dict(zip(names, own, strict=True)),
                },
            }
            for ring, colour, own in zip(rings, colours, self.scores.round(4).tolist(), strict=True)
        ]
        return json.dumps(
            {"type": "FeatureCollection", "features": features}, separators=(",", ":")
        ).encode()
