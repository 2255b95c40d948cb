"""A slide's lesions: its shapes, once each group has a meaning and exclusions are cut out."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import shapely

from asc_kedro.runtime.records import Record
from asc_kedro.runtime.store import Entry
from asc_kedro.slides.annotations.asap import read_asap
from asc_kedro.slides.annotations.geojson import read_geojson
from asc_kedro.slides.annotations.imagescope import read_imagescope
from asc_kedro.slides.annotations.markup import parse_xml
from asc_kedro.slides.annotations.mask import LabelMask, is_mask
from asc_kedro.slides.annotations.meanings import EXCLUDED, IGNORED, group_meanings, value_meanings
from asc_kedro.slides.annotations.ndpa import read_ndpa
from asc_kedro.slides.annotations.settings import AnnotationSettings
from asc_kedro.slides.annotations.shapes import AnnotationError, Shape, cut_out
from asc_kedro.slides.grid import Grid

LESIONS = "lesions.json"


class Lesions(Record):
    """Areas as hexadecimal WKB, by the output that their group names; ANY_CLASS if it names none."""

    areas: dict[str, str]
    groups: tuple[str, ...] = ()
    """Every group in the file, whatever it means."""
    missed: int = 0
    """How many separate lesions touch no tile."""

    @classmethod
    def at(cls, entry: Entry) -> "Lesions":
        return cls.read(entry.folder / LESIONS)

    def area(self, names: Sequence[str] | None = None) -> Any:
        named = [area for name, area in self.areas.items() if names is None or name in names]
        return shapely.union_all(shapely.from_wkb(named))


def read_lesions(
    path: Path,
    grid: Grid,
    outputs: Sequence[str],
    settings: AnnotationSettings,
    slide: Path | None = None,
    mask_values: Sequence[str] = (),
) -> Lesions:
    """`mask_values` are those of all the cohort's masks, which give each value one meaning."""
    if is_mask(path):
        mask = LabelMask(path)
        groups, meanings = mask.names, value_meanings(mask_values or mask.names, settings)
        shapes = mask.shapes([name for name in groups if meanings[name] != IGNORED], grid)
    else:
        drawn = _read_shapes(path, grid, slide)
        groups = sorted({shape.group for shape in drawn})
        shapes = [shape for shape in drawn if shape.area.area > 0]
        # An outline without a class, around classified cells, only marks where they were sought.
        kinds = {shape.group for shape in drawn if shape.area.area > 0 or shape.is_detection}
        meanings = group_meanings({s.group for s in shapes}, len(kinds) > 1, outputs, settings)
    by_meaning = defaultdict(list)
    for shape in shapes:
        by_meaning[meanings[shape.group]].append(shape.area)
    by_meaning.pop(IGNORED, None)
    _check_inside([area for areas in by_meaning.values() for area in areas], grid)
    holes = shapely.STRtree(by_meaning.pop(EXCLUDED, []))
    areas = {
        name: shapely.union_all([cut_out(lesion, holes) for lesion in lesions]).wkb_hex
        for name, lesions in by_meaning.items()
    }
    return Lesions(areas=areas, groups=tuple(groups))


def _read_shapes(path: Path, grid: Grid, slide: Path | None) -> list[Shape]:
    suffix = path.suffix.lower()
    if suffix in (".geojson", ".json"):
        return read_geojson(path, grid.origin)
    if suffix not in (".xml", ".ndpa", ".annotations"):
        raise AnnotationError("an annotation must be XML, NDPA, GeoJSON or a mask image")
    match (root := parse_xml(path)).tag:
        case "ASAP_Annotations":
            return read_asap(root)
        case "Annotations":
            return read_imagescope(root)
        case "annotations" if root.find("ndpviewstate") is not None or not len(root):
            return read_ndpa(root, slide)
    raise AnnotationError(
        f"it is not the XML of ASAP, ImageScope or NDP.view: its root is <{root.tag}>"
    )


def _check_inside(areas: list[Any], grid: Grid) -> None:
    slide = shapely.box(0, 0, *grid.whole)
    if outside := [area for area in areas if not area.intersects(slide)]:
        x, y = outside[0].representative_point().coords[0]
        raise AnnotationError(
            f"a shape at ({x:.0f}, {y:.0f}) lies wholly outside the slide, which is "
            f"{grid.whole[0]} x {grid.whole[1]} px. Is it this slide's, in level-0 pixels?"
        )
