"""Reading a cohort's annotations through the store, and labelling a slide's tiles by them."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asc_kedro.cohort.records import Annotations, Cohort, Row, Target, Task
from asc_kedro.runtime.arrays import Integers
from asc_kedro.runtime.errors import UserError, listing
from asc_kedro.runtime.records import Record
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.slides.annotations.labels import NEGATIVE, POSITIVE, count_missed, label_tiles
from asc_kedro.slides.annotations.lesions import LESIONS, Lesions, read_lesions
from asc_kedro.slides.annotations.mask import LabelMask, is_mask
from asc_kedro.slides.annotations.meanings import ANY_CLASS, absent_groups
from asc_kedro.slides.annotations.settings import AnnotationSettings
from asc_kedro.slides.annotations.shapes import AnnotationError
from asc_kedro.slides.grid import Grid
from asc_kedro.slides.records import Tiles
from asc_kedro.slides.settings import Mpp

UNBOUNDED = (2**31, 2**31)
VALUES = "values.json"


class Placed(NamedTuple):
    """An annotation file, and where the tiles of its slide lie."""

    file: Path
    slide: Path | None
    grid: Grid
    coords: Callable[[], Integers]
    identity: object


class MaskValues(Record):
    names: tuple[str, ...]


def read_annotations(
    cohort: Cohort, tiles: Tiles, settings: AnnotationSettings, runtime: Runtime
) -> Annotations:
    """Read the annotations of all slides whose tiles have a place, and report all problems at once."""
    rows = [row for row in cohort.rows.values() if row.annotation]
    tiled = {row.slide_id: _place(row, tiles) for row in rows if row.slide_id in tiles}
    placed = {name: annotation for name, annotation in tiled.items() if annotation}
    problems = [
        f"{n}: there is no file {at.file}" for n, at in placed.items() if not at.file.is_file()
    ]
    placed = {name: at for name, at in placed.items() if at.file.is_file()}
    contents = {name: runtime.artifacts.digest_of([at.file]) for name, at in placed.items()}

    def attempt(jobs: dict[str, Job], description: str) -> dict[str, Entry]:
        results = dict(zip(jobs, runtime.here.attempt_all(jobs.values(), description), strict=True))
        for name, result in results.items():
            if isinstance(result, UserError):
                problems.append(f"{placed.pop(name).file}: {result}")
        return {name: entry for name, entry in results.items() if isinstance(entry, Entry)}

    scans = {
        name: Job("mask-values", 1, {"file": contents[name]}, partial(_write_values, at.file))
        for name, at in placed.items()
        if is_mask(at.file)
    }
    scanned = attempt(scans, "Reading masks").values()
    values = {name for entry in scanned for name in MaskValues.read(entry.folder / VALUES).names}
    names = cohort.task.outputs, settings, sorted(values, key=lambda name: (len(name), name))
    jobs = {
        name: Job(
            "lesions",
            2,
            {"file": [contents[name], at.file.suffix], "tiles": at.identity, "names": names},
            partial(_write_lesions, at, *names),
        )
        for name, at in placed.items()
    }
    entries = attempt(jobs, "Reading annotations")
    if problems:
        raise UserError(f"Some annotations cannot be used:\n{listing(problems)}")
    lesions = {name: Lesions.at(entry) for name, entry in entries.items()}
    if lesions and len(lesions) == len(rows):
        _check_names(lesions.values(), settings)
    return Annotations(slides=entries, notes=_notes(lesions, unplaced=len(tiled) - len(placed)))


def tile_labels(
    annotation: Entry | None,
    coords: Integers | None,
    span: int | None,
    task: Task,
    target: Target,
    output: int,
) -> Integers | None:
    """Label a slide's tiles for one output, or return None if they cannot be known.

    A slide without the output has no positive tile. An outline that names no class counts only
    where the slide has a single one.
    """
    if coords is None or span is None:
        return None
    if not target[output]:
        return np.full(len(coords), NEGATIVE)
    if not annotation:
        return None
    names = [task.outputs[output], *([ANY_CLASS] if sum(target) == 1 else [])]
    labels = label_tiles(Lesions.at(annotation).area(names), coords, span)
    return labels if (labels == POSITIVE).any() else None


def _place(row: Row, tiles: Tiles) -> Placed | None:
    """Without the slide, its features' coordinates stand in for its tiles, in a grid without edges."""
    assert row.annotation
    if slide := tiles.slides.get(row.slide_id):
        grid = slide.tiling.grid
        return Placed(row.annotation, slide.source.path, grid, slide.coords, slide.identity)
    imported = tiles.imported[row.slide_id]
    unit = row.source.mpp if imported.facts.microns else 1
    needs_slide = is_mask(row.annotation) or row.annotation.suffix.lower() == ".ndpa"
    if needs_slide or not imported.facts.span or not unit or (coords := imported.coords()) is None:
        return None
    span, corners = round(imported.facts.span / unit), np.rint(coords / unit).astype(np.int64)
    grid = Grid(whole=UNBOUNDED, origin=(0, 0), extent=UNBOUNDED, span=span, size=span, mpp=Mpp(1))
    return Placed(row.annotation, None, grid, corners.copy, imported.entry.digest)


def _write_values(mask: Path, folder: Path) -> None:
    MaskValues(names=tuple(LabelMask(mask).names)).write(folder / VALUES)


def _write_lesions(
    placed: Placed,
    outputs: tuple[str, ...],
    settings: AnnotationSettings,
    mask_values: list[str],
    folder: Path,
) -> None:
    lesions = read_lesions(placed.file, placed.grid, outputs, settings, placed.slide, mask_values)
    area, coords, span = lesions.area(), placed.coords(), placed.grid.span
    missed, count = count_missed(area, coords, span)
    if count and missed == count:
        remedy = (
            "Is it this slide's? If its tissue was missed, lower tiles.min_tissue"
            if placed.slide
            else "Is it this slide's? QuPath counts from the slide's bounds, so give the slide too"
        )
        raise AnnotationError(
            f"its outline touches no tile: it lies {_between(*area.bounds)}, and the tiles "
            f"{_between(*coords.min(0), *coords.max(0) + span)}. {remedy}"
        )
    lesions.model_copy(update={"missed": missed}).write(folder / LESIONS)


def _between(left: float, top: float, right: float, bottom: float) -> str:
    return f"from ({left:.0f}, {top:.0f}) to ({right:.0f}, {bottom:.0f})"


def _check_names(files: Iterable[Lesions], settings: AnnotationSettings) -> None:
    groups = sorted({group for lesions in files for group in lesions.groups})
    if absent := absent_groups(groups, settings):
        raise UserError(
            f"No annotation has the group {', '.join(absent)}, which is listed under "
            f"annotations.lesion, .exclusion or .ignore. Their groups are:\n{listing(groups)}"
        )


def _notes(lesions: dict[str, Lesions], unplaced: int) -> tuple[str, ...]:
    notes = []
    if unplaced:
        notes.append(
            f"{unplaced} annotations are not used: without its slide, an annotation must be XML or "
            "GeoJSON, and the features must have coordinates in pixels (for STAMP's, give the mpp column)."
        )
    if missed := [name for name, found in lesions.items() if found.missed]:
        notes.append(
            f"Some of the lesions on {len(missed)} slides, such as {missed[0]}, touch no tile and "
            "are not used."
        )
    if lesions and not any(found.areas for found in lesions.values()):
        notes.append("No annotation outlines a lesion. QuPath's cells and detections do not count.")
    return tuple(notes)
