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
from asc_kedro.slides.annotations.mask import read_mask
from asc_kedro.slides.annotations.settings import AnnotationSettings
from asc_kedro.slides.annotations.shapes import UNGROUPED, AnnotationError, Shape
from asc_kedro.slides.formats import IMAGE_SUFFIXES
from asc_kedro.slides.grid import Grid

LESIONS = "lesions.json"
ANY_CLASS, EXCLUDED, IGNORED = "", "/excluded", "/ignored"
USUAL = {
    **dict.fromkeys(("_0", "_1", "tumor", "tumour", "metastases"), ANY_CLASS),
    **dict.fromkeys(("_2", "exclusion", "normal"), EXCLUDED),
}


class Lesions(Record):
    """Areas as hexadecimal WKB, by the output that their group names; ANY_CLASS if it names none."""

    areas: dict[str, str]

    @classmethod
    def at(cls, entry: Entry) -> "Lesions":
        return cls.read(entry.folder / LESIONS)

    def area(self, names: Sequence[str] | None = None) -> Any:
        own = [area for name, area in self.areas.items() if names is None or name in names]
        return shapely.union_all(shapely.from_wkb(own))


def read_lesions(
    path: Path, grid: Grid, outputs: Sequence[str], settings: AnnotationSettings
) -> Lesions:
    shapes = [shape for shape in _read_shapes(path, grid) if shape.area.area > 0]
    meanings = _meanings({shape.group for shape in shapes}, outputs, settings)
    by_meaning = defaultdict(list)
    for shape in shapes:
        by_meaning[meanings[shape.group]].append(shape.area)
    by_meaning.pop(IGNORED, None)
    slide = shapely.box(0, 0, *grid.whole)
    for areas in by_meaning.values():
        if outside := [area for area in areas if not area.intersects(slide)]:
            x, y = outside[0].representative_point().coords[0]
            raise AnnotationError(
                f"a shape at ({x:.0f}, {y:.0f}) lies wholly outside the slide, which is "
                f"{grid.whole[0]} x {grid.whole[1]} px. Is it this slide's, in level-0 pixels?"
            )
    holes = shapely.STRtree(by_meaning.pop(EXCLUDED, []))
    cut = {
        name: shapely.union_all([_cut(each, holes) for each in own])
        for name, own in by_meaning.items()
    }
    return Lesions(areas={name: area.wkb_hex for name, area in cut.items()})


def _read_shapes(path: Path, grid: Grid) -> list[Shape]:
    suffix = path.suffix.lower()
    if suffix == ".xml":
        return read_asap(path)
    if suffix in (".geojson", ".json"):
        return read_geojson(path, grid.origin)
    if suffix in IMAGE_SUFFIXES:
        return read_mask(path, grid)
    raise AnnotationError("an annotation must be ASAP XML, GeoJSON or a mask image")


def _meanings(
    groups: set[str], outputs: Sequence[str], settings: AnnotationSettings
) -> dict[str, str]:
    known = {**USUAL, **{name.casefold(): name for name in outputs}}
    if len(groups) == 1:
        known[UNGROUPED.casefold()] = ANY_CLASS
    for names, meaning in (
        (settings.lesion, ANY_CLASS),
        (settings.exclusion, EXCLUDED),
        (settings.ignore, IGNORED),
    ):
        known |= {name.casefold(): meaning for name in names}

    def meaning_of(group: str) -> str | None:
        """A derived class, `Tumor: Positive`, means what its base class does."""
        return known.get(group.casefold(), known.get(group.partition(":")[0].casefold()))

    meanings = {group: own for group in groups if (own := meaning_of(group)) is not None}
    if unknown := sorted(groups - set(meanings)):
        ungrouped = f" ({UNGROUPED} is shapes without a group)" if UNGROUPED in unknown else ""
        raise AnnotationError(
            f"it does not say whether {', '.join(unknown)} are lesions{ungrouped}. List each under "
            f"annotations.lesion, .exclusion or .ignore, as in annotations.lesion=[{unknown[0]}]"
        )
    return meanings


def _cut(lesion: Any, holes: Any) -> Any:
    """Cut exclusions out, except those that the lesion lies within: it is an island in them."""
    near = holes.geometries[holes.query(lesion, "intersects")]
    around = shapely.area(shapely.intersection(near, lesion)) > 0.95 * lesion.area
    return lesion.difference(shapely.union_all(near[~around]))
