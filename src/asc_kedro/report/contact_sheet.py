"""The contact sheet: each slide with its tiles and its annotation, to check before the long work."""

from asc_kedro.cohort.records import Annotations, Cohort
from asc_kedro.report.pictures import Canvas, encoded
from asc_kedro.report.render import render
from asc_kedro.runtime.files import Files
from asc_kedro.slides.annotations.lesions import Lesions
from asc_kedro.slides.records import Tiles

SIDE = 360


def contact_sheet(
    cohort: Cohort, tiles: Tiles, annotations: Annotations, notes: tuple[str, ...]
) -> Files:
    pictures = {}
    for name, slide in tiles.slides.items():
        canvas = Canvas.of(slide, SIDE)
        canvas.outline_tiles(slide.coords(), slide.tiling.grid.span)
        if name in annotations.slides:
            canvas.outline_area(Lesions.at(annotations.slides[name]).area())
        pictures[name] = encoded(canvas.image)
    page = render("contact_sheet.html", cohort=cohort, tiles=tiles, pictures=pictures, notes=notes)
    return {"contact_sheet.html": page}
