"""Hamamatsu's NDPA, whose coordinates are nanometres from the centre of the glass."""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import openslide
import shapely
from shapely.affinity import affine_transform

from asc_kedro.slides.annotations.markup import number
from asc_kedro.slides.annotations.shapes import UNGROUPED, AnnotationError, Shape, outline


def read_ndpa(root: Element, slide: Path | None) -> list[Shape]:
    """Read closed outlines, rectangles and circles, each in the group of its title."""
    placement = _placement(slide)
    return [
        Shape(
            view.findtext("title", "").strip() or UNGROUPED,
            affine_transform(_area(mark), placement),
        )
        for view in root.iter("ndpviewstate")
        for mark in view.iter("annotation")
    ]


def _area(mark: Element) -> Any:
    if mark.get("type") == "circle":
        return shapely.Point(_point(mark)).buffer(number(mark.findtext("radius")), quad_segs=32)
    is_closed = mark.get("type") == "freehand" and mark.findtext("closed", "1").strip() != "0"
    return outline([_point(point) for point in mark.iter("point") if is_closed])


def _point(element: Element) -> tuple[float, float]:
    return number(element.findtext("x")), number(element.findtext("y"))


def _placement(slide: Path | None) -> list[float]:
    """Map nanometres to level-0 pixels. The scan records how far its centre is from the glass's."""
    if not slide or openslide.OpenSlide.detect_format(slide) != "hamamatsu":
        raise AnnotationError(
            "an NDPA file can be placed only on the NDPI that it was drawn on. Give that as the slide"
        )
    scales, shifts = [], []
    with openslide.OpenSlide(slide) as handle:
        for axis, side in zip("xy", handle.dimensions, strict=True):
            keys = f"openslide.mpp-{axis}", f"hamamatsu.{axis.upper()}OffsetFromSlideCentre"
            if not all(key in handle.properties for key in keys):
                raise AnnotationError(f"{slide.name} does not record where on the glass it lies")
            mpp, offset = (float(handle.properties[key]) for key in keys)
            scales.append(1 / (1000 * mpp))
            shifts.append(side / 2 - offset * scales[-1])
    return [scales[0], 0, 0, scales[1], *shifts]
