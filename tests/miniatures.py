"""Generated miniatures of the public data sets' folders."""

import zipfile

import numpy as np
import openpyxl
from PIL import Image

from asc_kedro.cohort.demo import write_asap
from asc_kedro.cohort.synthetic import paint, write_slide
from tests.support import write_table

LESION = np.array([(0, 0), (256, 0), (256, 256), (0, 256)])


def _pixels(name, positive):
    lesion = np.zeros((512, 512), bool)
    lesion[:256, :256] = positive
    return paint(
        np.ones_like(lesion),
        lesion,
        np.zeros_like(lesion),
        np.random.default_rng(list(name.encode())),
    )


def _write(path, positive):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_slide(path, _pixels(path.stem, positive), 0.5)


def camelyon16(folder, older=False):
    slides = {f"{kind}_{n:03}": kind for kind in ("normal", "tumor") for n in range(1, 7)}
    slides |= {f"test_{n:03}": ("normal", "tumor")[n % 2] for n in range(1, 5)}
    for name, kind in slides.items():
        top = "testing" if "test" in name else "training"
        place = (f"{top}/images" if "test" in name else f"{top}/{kind}") if older else "images"
        _write(folder / place / f"{name}.tif", kind == "tumor")
        if kind == "tumor":
            (xml := folder / "annotations" / f"{name}.xml").parent.mkdir(exist_ok=True)
            write_asap(xml, [("_0", LESION)])
            if older:
                with zipfile.ZipFile(folder / top / "lesion_annotations.zip", "a") as archive:
                    archive.write(xml, xml.name)
                xml.unlink()
    if older:
        write_table(
            folder / "testing/reference.csv",
            [(n, k.title(), "None", "None") for n, k in slides.items() if "test" in n],
        )
    else:
        _write(folder / "masks/tumor_001_mask.tif", False)
        (folder / "evaluation").mkdir()
        rows = [(f"{name}.tif", kind, "", 0) for name, kind in slides.items()]
        write_table(
            folder / "evaluation/reference.csv", [("image", "type", "class", "center"), *rows]
        )
    return folder


def camelyon17(folder):
    rows = [("patient", "stage", "center")]
    for patient in ("patient_000", "patient_020"):
        rows.append((f"{patient}.zip", "pN1", 0))
        for node, stage in enumerate(("negative", "itc", "macro")):
            _write(folder / "images" / f"{patient}_node_{node}.tif", node > 0)
            rows.append((f"{patient}_node_{node}.tif", stage, 0))
    write_table(folder / "stages.csv", rows)
    return folder


def sicap(folder):
    book = openpyxl.Workbook()
    book.active.append(["slide_name", "Partition", "G3", "G4", "G5"])
    for name in ("patches", "dataframes"):
        (folder / name).mkdir(parents=True)
    for index in range(12):
        name, grades = f"16B{index}", [(index % 4 + grade) // 2 % 2 for grade in range(3)]
        book.active.append([name, ("train", "val", "test")[index // 4], *grades])
        Image.fromarray(_pixels(name, grades[0])).save(
            folder / f"patches/{name}_Block_1_0_xini_512_yini_0.jpg"
        )
    book.save(folder / "dataframes/gt_global_slides.xlsx")
    return folder
