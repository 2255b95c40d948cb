"""What every annotation format is read into."""

from typing import Any, NamedTuple

import numpy as np
import shapely

from asc_kedro.runtime.errors import UserError

UNGROUPED = "None"
MAX_VERTICES = 2_000_000


class AnnotationError(UserError):
    """The message gives the cause; the caller names the file."""


class Shape(NamedTuple):
    """A shapely area in OpenSlide's level-0 pixels, and the name of its group."""

    group: str
    area: Any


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
