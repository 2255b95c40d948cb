"""ASAP's XML."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import shapely
from defusedxml import DefusedXmlException, ElementTree

from asc_kedro.slides.annotations.shapes import (
    UNGROUPED,
    AnnotationError,
    Shape,
    check_vertices,
    repaired,
)

WITHOUT_AREA = ("dot", "pointset", "measurement")


def read_asap(path: Path) -> list[Shape]:
    """Read polygons, splines and rectangles. A spline is the polygon of its control points."""
    content = path.read_bytes()
    check_vertices(content.count(b"<Coordinate "))
    try:
        root = ElementTree.fromstring(content.lstrip())
    except (ParseError, DefusedXmlException, LookupError, ValueError) as error:
        raise AnnotationError(f"it is not plain, well-formed XML ({error})") from None
    if root.tag != "ASAP_Annotations":
        raise AnnotationError(f"it is not ASAP's XML: its root is <{root.tag}>")
    shapes = []
    for annotation in root.iter("Annotation"):
        kind, points = annotation.get("Type", "").lower(), _points(annotation)
        if kind == "rectangle" and len(points) == 2:
            points = list(shapely.box(*points[0], *points[1]).exterior.coords)
        if kind not in WITHOUT_AREA and len(points) >= 3:
            group = annotation.get("PartOfGroup", "").strip() or UNGROUPED
            shapes.append(Shape(group, repaired(shapely.Polygon(points))))
    return shapes


def _points(annotation: Element) -> list[tuple[float, float]]:
    try:
        ordered = sorted(
            annotation.iter("Coordinate"), key=lambda point: _number(point.get("Order", "0"))
        )
        return [(_number(point.attrib["X"]), _number(point.attrib["Y"])) for point in ordered]
    except (KeyError, ValueError) as error:
        name = annotation.get("Name", "a shape")
        raise AnnotationError(f"{name} has a coordinate that is no number ({error})") from None


def _number(text: str) -> float:
    """ASAP writes decimal commas under some locales."""
    if not math.isfinite(value := float(text.replace(",", "."))):
        raise ValueError(text)
    return value
