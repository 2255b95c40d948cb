"""Reading a cohort's annotations through the store, and labelling a slide's tiles by them."""

from functools import partial
from pathlib import Path

import numpy as np

from asc_kedro.cohort.records import Annotations, Cohort, Row, Target, Task
from asc_kedro.runtime.arrays import Integers
from asc_kedro.runtime.errors import UserError, listing
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.slides.annotations.labels import NEGATIVE, POSITIVE, label_tiles
from asc_kedro.slides.annotations.lesions import ANY_CLASS, LESIONS, Lesions, read_lesions
from asc_kedro.slides.annotations.settings import AnnotationSettings
from asc_kedro.slides.formats import IMAGE_SUFFIXES
from asc_kedro.slides.grid import Grid
from asc_kedro.slides.records import Tiles
from asc_kedro.slides.settings import Mpp

UNBOUNDED = (2**31, 2**31)


def read_annotations(
    cohort: Cohort, tiles: Tiles, settings: AnnotationSettings, runtime: Runtime
) -> Annotations:
    """Read the annotations of all slides whose tiles have a place, and report all problems at once."""
    outputs, jobs, problems, unplaced = cohort.task.outputs, {}, [], 0
    for name, row in cohort.rows.items():
        if not row.annotation or name not in tiles:
            continue
        if not (grid := tiles.grid(name) or _open_ended(row, tiles)):
            unplaced += 1
            continue
        if not row.annotation.is_file():
            problems.append(f"{name}: there is no file {row.annotation}")
            continue
        inputs = {
            "file": [runtime.artifacts.digest_of([row.annotation]), row.annotation.suffix],
            "slide": [grid.origin, grid.extent, grid.whole],
            "names": [outputs, settings],
        }
        jobs[name] = Job(
            "lesions", 1, inputs, partial(_write, row.annotation, grid, outputs, settings)
        )
    entries = {}
    for name, result in zip(
        jobs, runtime.here.attempt_all(jobs.values(), "Reading annotations"), strict=True
    ):
        if isinstance(result, UserError):
            problems.append(f"{cohort.rows[name].annotation}: {result}")
        else:
            entries[name] = result
    if problems:
        raise UserError(f"Some annotations cannot be used:\n{listing(problems)}")
    note = (
        f"{unplaced} annotations are not used: without its slide, an annotation must be XML or "
        "GeoJSON, and the features must have coordinates in pixels (for STAMP's, give the mpp column)."
    )
    return Annotations(slides=entries, notes=(note,) if unplaced else ())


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


def _open_ended(row: Row, tiles: Tiles) -> Grid | None:
    """Stand in for the grid of a slide of which only features are at hand."""
    facts = tiles.imported[row.slide_id].facts
    is_mask = str(row.annotation).lower().endswith(IMAGE_SUFFIXES)
    if is_mask or not facts.span or (facts.microns and not row.source.mpp):
        return None
    return Grid(whole=UNBOUNDED, origin=(0, 0), extent=UNBOUNDED, span=1, size=1, mpp=Mpp(1))


def _write(
    path: Path, grid: Grid, outputs: tuple[str, ...], settings: AnnotationSettings, folder: Path
) -> None:
    read_lesions(path, grid, outputs, settings).write(folder / LESIONS)
