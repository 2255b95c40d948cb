"""The folders of CAMELYON16 and CAMELYON17."""

import re
import shutil
import zipfile
from collections import Counter
from functools import partial
from pathlib import Path

from asc_kedro.cohort.public.download import check_counts, find_file, read_pairs
from asc_kedro.cohort.records import Row
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.store import Job, Store
from asc_kedro.slides.records import Source

SLIDE_FOLDERS = ("images", "training/normal", "training/tumor", "testing/images")
COUNTS_16 = {
    "normal training slides": 159,
    "tumor training slides": 111,
    "normal test slides": 80,
    "tumor test slides": 49,
}
COUNTS_17 = {"negative slides": 313, "positive slides": 187}
CENTRE_PATIENTS = 20


def camelyon16_rows(folder: Path, whole: bool, store: Store) -> list[Row]:
    """Read either layout. In the older one, only a training slide's name gives its label."""
    reference = find_file(
        folder, ("evaluation/reference.csv", "testing/reference.csv", "reference.csv"), "CAMELYON16"
    )
    files = {
        path.stem.lower(): path
        for name in SLIDE_FOLDERS
        for path in sorted((folder / name).glob("*.tif"))
    }
    labels = {
        name: name.partition("_")[0] for name in files if re.fullmatch(r"(normal|tumor)_\d+", name)
    }
    labels |= {
        Path(name).stem.lower(): kind
        for name, kind in read_pairs(reference)
        if kind in ("normal", "tumor")
    }
    # The organisers withdrew normal_086 as a tumour slide, but older downloads still hold it.
    labels.pop("normal_086", None)
    annotations = _annotations(folder, store)
    rows = [
        Row(
            number=number,
            source=Source(slide_id=name, path=files.get(name, folder / "images" / f"{name}.tif")),
            patient=name,
            target=(int(label == "tumor"),),
            split="test" if name.startswith("test") else "train",
            annotation=annotations.get(name),
        )
        for number, (name, label) in enumerate(sorted(labels.items()), 1)
    ]
    if whole:
        sides = {"train": "training", "test": "test"}
        found = Counter(f"{labels[row.slide_id]} {sides[row.split or '']} slides" for row in rows)
        check_counts(found, COUNTS_16, folder)
    return rows


def camelyon17_rows(folder: Path, whole: bool) -> list[Row]:
    """Read the labelled slides, all as test slides. Any metastasis counts as positive."""
    names = ("stages.csv", "stage_labels.csv", "training/stages.csv", "training/stage_labels.csv")
    stages = find_file(folder, names, "CAMELYON17")
    files = {
        path.name: path
        for path in sorted(folder.rglob("patient_*.tif"))
        if "mask" not in path.parent.name
    }
    rows = [
        Row(
            number=number,
            source=Source(slide_id=Path(name).stem, path=files.get(name, folder / "images" / name)),
            patient=match[1],
            target=(int(stage != "negative"),),
            split="test",
            site=f"centre {int(match[2]) // CENTRE_PATIENTS}",
        )
        for number, (name, stage) in enumerate(read_pairs(stages), 1)
        if (match := re.fullmatch(r"(patient_(\d+))_node_\d\.tif", name))
    ]
    if whole:
        found = Counter(
            "positive slides" if row.target == (1,) else "negative slides" for row in rows
        )
        check_counts(found, COUNTS_17, folder)
    return rows


def _annotations(folder: Path, store: Store) -> dict[str, Path]:
    places = [folder / "annotations"]
    for archive in sorted(folder.glob("*/lesion_annotations.zip")):
        job = Job("unzipped", 1, {"archive": store.digest_of([archive])}, partial(_unzip, archive))
        places.append(store.fetch(job).folder)
    return {path.stem.lower(): path for place in places for path in place.glob("*.xml")}


def _unzip(archive: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(archive) as zipped:
            for name in zipped.namelist():
                if name.endswith(".xml"):
                    with zipped.open(name) as member, (folder / Path(name).name).open("wb") as file:
                        shutil.copyfileobj(member, file)
    except zipfile.BadZipFile as error:
        raise UserError(f"{archive} is damaged ({error}). Download it again.") from None
