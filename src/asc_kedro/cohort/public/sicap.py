"""The folder of SICAP-MIL."""

from collections import Counter
from pathlib import Path

from asc_kedro.cohort.labels import multi_label
from asc_kedro.cohort.public.download import check_counts, find_file
from asc_kedro.cohort.records import Cohort, Row
from asc_kedro.cohort.sheet import read_sheet
from asc_kedro.cohort.words import SPLITS, word_key
from asc_kedro.runtime.errors import UserError, listing
from asc_kedro.slides.records import Source

GRADES = ["G3", "G4", "G5"]
COLUMNS = ["slide_name", "partition", "g3", "g4", "g5"]
COUNTS = {"train slides": 188, "val slides": 64, "test slides": 98}


def read_sicap(folder: Path, whole: bool) -> Cohort:
    """Each 512 px patch is cut in four. The data set's own partition is the split."""
    table = find_file(folder, ("dataframes/gt_global_slides.xlsx",), "SICAP-MIL")
    sheet = read_sheet(table, COLUMNS)
    if missing := [name for name in COLUMNS if not sheet.find(name)]:
        raise UserError(f"{table} is not SICAP-MIL's: it has no column {', '.join(missing)}.")
    places = [sheet.find(name)[0] for name in COLUMNS]
    cells = {number: [row[place] for place in places] for number, row in sheet.rows.items()}
    problems = [
        f"row {n}: Partition is '{row[1]}'"
        for n, row in cells.items()
        if word_key(row[1]) not in SPLITS
    ]
    task, targets = multi_label(
        GRADES, {number: row[2:] for number, row in cells.items()}, problems
    )
    if problems:
        raise UserError(f"{table} cannot be used:\n{listing(problems)}")
    rows = {
        name: Row(
            number=number,
            source=Source(slide_id=name, path=folder / "patches", prefix=f"{name}_", cut=2),
            patient=name,
            target=targets.get(number),
            split=SPLITS[word_key(partition)],
        )
        for number, (name, partition, *_) in cells.items()
    }
    if whole:
        check_counts(Counter(f"{row.split} slides" for row in rows.values()), COUNTS, folder)
    return Cohort(name="SICAP-MIL", task=task, rows=rows, patients_known=False)
