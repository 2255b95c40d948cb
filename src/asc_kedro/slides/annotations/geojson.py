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

NOT_DRAWN = ("detection", "cell", "tile", "tmacore", "tma_core", "root")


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
        detected = {_class(feature) for feature in features if _is_detection(feature)}
        return [Shape(name, shapely.Polygon(), True) for name in detected if name] + [
            Shape(_group(feature), translate(_area(feature), *origin))
            for feature in features
            if not _is_detection(feature)
        ]
    except (AttributeError, KeyError, TypeError, ValueError, ShapelyError) as error:
        raise AnnotationError(f"it is not GeoJSON as QuPath exports it ({error!r})") from None


def _area(feature: dict[str, Any]) -> Any:
    geometry = feature.get("geometry", feature)
    return repaired(shape(geometry)) if geometry else shapely.Polygon()


def _is_detection(feature: dict[str, Any]) -> bool:
    """QuPath has named an object's type in three ways over its versions."""
    properties = feature.get("properties") or {}
    kind = properties.get("objectType") or properties.get("object_type") or feature.get("id")
    return str(kind).casefold().removeprefix("path").removesuffix("object") in NOT_DRAWN


def _group(feature: dict[str, Any]) -> str:
    """A shape without a class goes by its name."""
    name = (feature.get("properties") or {}).get("name")
    return _class(feature) or str(name or "").strip() or UNGROUPED


def _class(feature: dict[str, Any]) -> str:
    """Name a derived class as QuPath does: `Tumor: Positive`."""
    classification = (feature.get("properties") or {}).get("classification") or {}
    if isinstance(classification, str):
        return classification.strip()
    names = classification.get("names") or [classification.get("name") or ""]
    return ": ".join(str(name).strip() for name in names)
