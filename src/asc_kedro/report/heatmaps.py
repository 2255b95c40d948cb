"""A slide's tile scores as a picture, as its top tiles, and as GeoJSON for QuPath."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from asc_kedro.report.layers import Layers
from asc_kedro.report.listing import Listed
from asc_kedro.report.pictures import Canvas, heat_colours
from asc_kedro.runtime.arrays import Integers
from asc_kedro.slides.levels import CorruptRegionError
from asc_kedro.slides.pyramid import Pyramid

LARGEST_TILE = 320


@dataclass(frozen=True)
class Heatmap:
    """The output that is drawn is the slide's."""

    slide: Listed
    layers: Layers

    def whole(self, side: int) -> Canvas:
        """Picture the whole scanned area, untinted. Without pixels, the tiles are grey squares."""
        layers = self.layers
        canvas = Canvas.of(thumbnail := layers.thumbnail(), layers.frame, side)
        if not thumbnail:
            canvas.fill_tiles(layers.coords, layers.span.item())
        return canvas

    def tissue(self, side: int) -> Canvas:
        """Picture the tissue alone, from the slide's file if that is quick, or else its thumbnail."""
        layers, thumbnail = self.layers, self.layers.thumbnail()
        if not thumbnail:
            return self.whole(side)
        corner = layers.coords.min(0).clip(layers.frame[:2])
        frame = np.r_[corner, layers.coords.max(0) + layers.span - corner]
        (x, y), longest = corner.tolist(), int(frame[2:].max())
        if self._pyramid.is_quick(longest / side):
            with suppress(CorruptRegionError):
                square = Image.fromarray(self._pyramid.square(x, y, longest, side))
                width, height = (frame[2:] * side / longest).clip(1).tolist()
                return Canvas.of(square.crop((0, 0, width, height)), frame, side)
        scale = np.divide(thumbnail.size, layers.frame[2:])
        (left, top), (width, height) = (
            (corner - layers.frame[:2]) * scale,
            (frame[2:] * scale).clip(1),
        )
        return Canvas.of(thumbnail.crop((left, top, left + width, top + height)), frame, side)

    def tint(self, canvas: Canvas) -> Canvas:
        layers = self.layers
        canvas.heat(layers.coords, layers.span.item(), layers.scores[:, self.slide.output])
        return canvas

    def top_corners(self, count: int) -> Integers:
        return self.layers.coords[self.layers.top(self.slide.output, count)]

    def top_tiles(self, count: int) -> list[Image.Image]:
        """Read the highest-scoring tiles, best first. One that cannot be decoded is white."""
        if not self.slide.grid:
            return []
        span, size = self.slide.grid.span, min(self.slide.grid.size, LARGEST_TILE)
        tiles = []
        for x, y in self.top_corners(count).tolist():
            tiles.append(tile := Image.new("RGB", (size, size), "white"))
            with suppress(CorruptRegionError):
                tile.paste(Image.fromarray(self._pyramid.square(x, y, span, size)))
        return tiles

    def geojson(self, outputs: Sequence[str]) -> bytes:
        """Write each tile with its colour and its scores. QuPath counts from the slide's bounds."""
        layers, grid = self.layers, self.slide.grid
        corners = layers.coords - (grid.origin if grid else 0)
        square = layers.span * np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
        names = [f"score_{name}" for name in outputs]
        rings = (corners[:, None] + square).tolist()
        colours = heat_colours(layers.scores[:, self.slide.output])[:, :3].tolist()
        rounded = layers.scores.astype(float).round(4).tolist()
        features = [
            {
                "type": "Feature",
                "geometry": {"type": "Polygon", "coordinates": [ring]},
                "properties": {
                    "objectType": "tile",
                    "color": colour,
                    "measurements": dict(zip(names, scores, strict=True)),
                },
            }
            for ring, colour, scores in zip(rings, colours, rounded, strict=True)
        ]
        return json.dumps(
            {"type": "FeatureCollection", "features": features}, separators=(",", ":")
        ).encode()

    @cached_property
    def _pyramid(self) -> Pyramid:
        assert self.slide.source and self.slide.grid
        return Pyramid(self.slide.source, self.slide.grid)


def side_by_side(tiles: Sequence[Image.Image]) -> Image.Image:
    spaced = np.pad(np.array(tiles), ((0, 0), (0, 0), (0, 4), (0, 0)), constant_values=255)
    return Image.fromarray(np.hstack(list(spaced)))
