"""QuPath's GeoJSON."""

import json
from pathlib import Path
from typing import Any

import shapely
from shapely.affinity import translate
from shapely.errors import ShapelyError
from shapely.geometry import shape

from asc_kedro.slides.annotations.shapes import (
    UNGROUPED,
    AnnotationError,
    Shape,
    check_vertices,
    repaired,
)


def read_geojson(path: Path, origin: tuple[int, int]) -> list[Shape]:
    """Read a collection, a list or one feature. QuPath counts from the slide's bounds, `origin`."""
    content = path.read_bytes()
    check_vertices(content.count(b"["))
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise AnnotationError(f"it is not valid JSON ({error})") from None
    try:
        features = document if isinstance(document, list) else document.get("features", [document])
        return [Shape(_group(each), translate(_area(each), *origin)) for each in features]
    except (AttributeError, KeyError, TypeError, ValueError, ShapelyError) as error:
        raise AnnotationError(f"it is not GeoJSON as QuPath exports it ({error!r})") from None


def _area(feature: dict[str, Any]) -> Any:
    geometry = feature.get("geometry", feature)
    return repaired(shape(geometry)) if geometry else shapely.Polygon()


def _group(feature: dict[str, Any]) -> str:
    """Name a derived class as QuPath does: `Tumor: Positive`."""
    classification = (feature.get("properties") or {}).get("classification") or {}
    if isinstance(classification, str):
        return classification.strip()
    names = classification.get("names") or [classification.get("name") or UNGROUPED]
    return ": ".join(str(name).strip() for name in names)
