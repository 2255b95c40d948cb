"""What the XML formats share."""

import math
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from asc_kedro.slides.annotations.shapes import AnnotationError, check_vertices

VERTICES = (b"<Coordinate ", b"<Vertex ", b"<V ", b"<point>")


def parse_xml(path: Path) -> Element:
    content = path.read_bytes()
    check_vertices(sum(map(content.count, VERTICES)))
    try:
        root: Element = ElementTree.fromstring(content.lstrip())
    except (ParseError, DefusedXmlException, LookupError, ValueError) as error:
        raise AnnotationError(f"it is not plain, well-formed XML ({error})") from None
    return root


def number(text: str | None) -> float:
    """Viewers write decimal commas under some locales."""
    with suppress(ValueError):
        if math.isfinite(value := float((text or "").replace(",", "."))):
            return value
    raise AnnotationError(f"it has a coordinate that is no number ({text or 'none is given'})")
