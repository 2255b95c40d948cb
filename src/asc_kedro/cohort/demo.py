"""The demo's synthetic cohort: small slides, half of them with an annotated lesion."""

import csv
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np

from asc_kedro.cohort.settings import DemoSettings
from asc_kedro.cohort.synthetic import blob, fill, paint, write_slide
from asc_kedro.runtime.arrays import Floats
from asc_kedro.runtime.progress import progress

TABLE = "slides.csv"
SIDE = 576
MPP = 1.0
SPLITS = ("train", "test", "val", "train", "test")


def write_demo(settings: DemoSettings, folder: Path) -> None:
    rows = [("slide_id", "path", "label", "patient", "split", "annotation")]
    with progress("Painting synthetic slides", settings.slides) as advance:
        for index in range(settings.slides):
            name, has_lesion = f"synthetic_{index:03}", bool(index % 2)
            _write_case(folder / name, has_lesion, np.random.default_rng([settings.seed, index]))
            label, annotation = ("tumor", f"{name}.xml") if has_lesion else ("normal", "")
            split = SPLITS[index // 2 % len(SPLITS)]
            rows.append((name, f"{name}.tif", label, f"P{index:03}", split, annotation))
            advance(1)
    with (folder / TABLE).open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def write_asap(path: Path, outlines: list[tuple[str, Floats]]) -> None:
    """Save (group, outline) pairs as ASAP's XML."""
    root = Element("ASAP_Annotations")
    shapes = SubElement(root, "Annotations")
    for group, outline in outlines:
        shape = SubElement(shapes, "Annotation", Name=group, Type="Polygon", PartOfGroup=group)
        points = SubElement(shape, "Coordinates")
        for order, (x, y) in enumerate(outline):
            SubElement(points, "Coordinate", Order=str(order), X=f"{x:.1f}", Y=f"{y:.1f}")
    ElementTree(root).write(path)


def _write_case(stem: Path, has_lesion: bool, rng: np.random.Generator) -> None:
    centre = np.full(2, SIDE / 2)
    tissue = fill([blob(centre, rng.uniform(170, 220), rng)], SIDE)
    follicles = [
        blob(centre + rng.uniform(-130, 130, 2), rng.uniform(30, 60), rng)
        for _ in range(rng.integers(3))
    ]
    lesions = [blob(centre + rng.uniform(-70, 70, 2), rng.uniform(55, 105), rng)] * has_lesion
    pixels = paint(tissue, fill(lesions, SIDE), fill(follicles, SIDE), rng)
    write_slide(stem.with_suffix(".tif"), pixels, MPP)
    if lesions:
        write_asap(stem.with_suffix(".xml"), [("Tumor", outline) for outline in lesions])
