"""The XML of Aperio's ImageScope, which HALO also writes."""

import re
from typing import Any
from xml.etree.ElementTree import Element

import shapely

from asc_kedro.slides.annotations.markup import number
from asc_kedro.slides.annotations.shapes import EXCLUSION, Shape, cut_out, outline

KINDS = {"0": "polygon", "1": "rectangle", "2": "ellipse"}
"""The types of region that have an area. The others are arrows, rulers and counters."""
AUTOMATIC_NAME = re.compile(r"(Layer \d+)?")


def read_imagescope(root: Element) -> list[Shape]:
    """Read each layer's regions. A negative one is a hole in its own layer, if that has others."""
    shapes = []
    for place, layer in enumerate(root.findall("Annotation"), 1):
        regions = layer.findall("Regions/Region")
        negative = [_area(region) for region in regions if region.get("NegativeROA") == "1"]
        holes = shapely.STRtree(negative)
        positive = [
            Shape(_group(layer, place, region), cut_out(_area(region), holes))
            for region in regions
            if region.get("NegativeROA") != "1"
        ]
        shapes += positive or [Shape(EXCLUSION, area) for area in negative]
    return shapes


def _area(region: Element) -> Any:
    kind = KINDS.get(given := region.get("Type", "0"), given.lower())
    vertices = region.findall("Vertices/*") if kind in KINDS.values() else []
    return outline(
        [(number(vertex.get("X")), number(vertex.get("Y"))) for vertex in vertices], kind
    )


def _group(layer: Element, place: int, region: Element) -> str:
    """Take the layer's name if the user gave it one, else the region's text or either's description."""
    name = layer.get("Name", "").strip()
    if not AUTOMATIC_NAME.fullmatch(name):
        return name
    attributes = region.findall("Attributes/Attribute") + layer.findall("Attributes/Attribute")
    words = [region.get("Text", ""), *(attribute.get("Value", "") for attribute in attributes)]
    return next(filter(None, map(str.strip, words)), name or f"Layer {layer.get('Id', place)}")
