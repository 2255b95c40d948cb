"""What every annotation format is read into."""

from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely.affinity import scale

from asc_kedro.runtime.errors import UserError

UNGROUPED, EXCLUSION = "None", "Exclusion"
MAX_VERTICES = 2_000_000


class AnnotationError(UserError):
    """The message gives the cause; the caller names the file."""


class Shape(NamedTuple):
    """A shapely area in OpenSlide's level-0 pixels, and the name of its group."""

    group: str
    area: Any
    is_detection: bool = False
    """It stands for cells or tiles that a program classified. Its area is empty."""


def outline(points: list[tuple[float, float]], kind: str = "polygon") -> Any:
    """Make an area of a polygon's vertices, or of the corners of a rectangle or an ellipse's box."""
    if kind == "ellipse" and len(points) in (2, 4):
        (left, top), (right, bottom) = np.min(points, 0), np.max(points, 0)
        circle = shapely.Point((left + right) / 2, (top + bottom) / 2).buffer(0.5, quad_segs=32)
        return repaired(scale(circle, right - left, bottom - top))
    if kind == "rectangle" and len(points) == 2:
        return repaired(shapely.box(*points[0], *points[1]))
    return repaired(shapely.Polygon(points if len(points) >= 3 else None))


def cut_out(lesion: Any, holes: Any) -> Any:
    """Cut out the holes in an STRtree, except those that the lesion lies within as an island."""
    near = holes.geometries[holes.query(lesion, "intersects")]
    around = shapely.area(shapely.intersection(near, lesion)) > 0.95 * lesion.area
    return lesion.difference(shapely.union_all(near[~around]))


def repaired(geometry: Any) -> Any:
    """Make a self-crossing outline a valid area. Points and lines come out empty."""
    if not np.isfinite(shapely.get_coordinates(geometry)).all():
        raise AnnotationError("a coordinate is not a finite number")
    if geometry.geom_type == "GeometryCollection":
        return shapely.union_all([repaired(part) for part in geometry.geoms])
    if shapely.get_dimensions(geometry) < 2:
        return shapely.Polygon()
    return shapely.make_valid(geometry, method="structure", keep_collapsed=False)


def check_vertices(count: int) -> None:
    if count > MAX_VERTICES:
        raise AnnotationError(f"it has more than {MAX_VERTICES:,} vertices, which is the limit")
