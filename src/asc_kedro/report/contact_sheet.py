"""The contact sheet: each slide with its tiles and its annotation, to check before the long work."""

from functools import partial
from pathlib import Path

from PIL import Image

from asc_kedro.cohort.records import Annotations, Cohort
from asc_kedro.report.layers import frame_of, rings_of
from asc_kedro.report.pictures import Canvas, encoded
from asc_kedro.report.render import render
from asc_kedro.runtime.files import Files
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.slides.records import TiledSlide, Tiles

SIDE = 360
PAGE_SLIDES = 500
PICTURE = "picture.jpg"


def contact_sheet(
    cohort: Cohort, tiles: Tiles, annotations: Annotations, notes: tuple[str, ...], runtime: Runtime
) -> Files:
    jobs = (_job(slide, annotations.slides.get(name)) for name, slide in tiles.slides.items())
    drawn = list(zip(tiles.slides, runtime.here.fetch_all(jobs, "Drawing slides"), strict=True))
    starts = range(0, max(1, len(drawn)), PAGE_SLIDES)
    pages = [f"contact_sheet{f'_{start + 1}' if start else ''}.html" for start in starts]
    sheet = partial(
        render, "contact_sheet.html", cohort=cohort, tiles=tiles, notes=notes, pages=pages
    )
    files: Files = {}
    for page, start in zip(pages, starts, strict=True):
        shown = drawn[start : start + PAGE_SLIDES]
        files[page] = sheet(
            pictures={name: (at.folder / PICTURE).read_bytes() for name, at in shown}
        )
    return files


def _job(slide: TiledSlide, annotation: Entry | None) -> Job:
    inputs = {"tiles": slide.identity, "annotation": annotation and annotation.digest}
    return Job("pictures", 1, inputs, partial(_draw, slide, annotation))


def _draw(slide: TiledSlide, annotation: Entry | None, folder: Path) -> None:
    with Image.open(slide.thumbnail) as thumbnail:
        canvas = Canvas.of(thumbnail, frame_of(slide), SIDE)
    canvas.outline_tiles(slide.coords(), slide.tiling.grid.span)
    if annotation:
        canvas.outline(rings_of(annotation))
    (folder / PICTURE).write_bytes(encoded(canvas.image))
