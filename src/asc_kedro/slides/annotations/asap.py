"""ASAP's XML."""

import re
from xml.etree.ElementTree import Element

from asc_kedro.slides.annotations.markup import number
from asc_kedro.slides.annotations.shapes import UNGROUPED, Shape, outline

AUTOMATIC_NAME = re.compile(r"(Annotation |_)?\d*")


def read_asap(root: Element) -> list[Shape]:
    """Read polygons, splines and rectangles. A spline is the polygon of its control points."""
    shapes = []
    for annotation in root.iter("Annotation"):
        ordered = sorted(annotation.iter("Coordinate"), key=lambda at: number(at.get("Order", "0")))
        points = [(number(point.get("X")), number(point.get("Y"))) for point in ordered]
        kind = annotation.get("Type", "").lower()
        has_area = kind not in ("dot", "pointset", "measurement")
        shapes.append(Shape(_group(annotation), outline(points if has_area else [], kind)))
    return shapes


def _group(annotation: Element) -> str:
    """A shape without a group goes by its name, if the user gave it one."""
    group, name = (annotation.get(key, "").strip() for key in ("PartOfGroup", "Name"))
    if group not in ("", UNGROUPED):
        return group
    return UNGROUPED if AUTOMATIC_NAME.fullmatch(name) else name
