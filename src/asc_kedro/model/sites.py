"""Checking each site of a prediction's slides against the model's own, and saying what was found."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from asc_kedro.cohort.records import Origin, Row, groups
from asc_kedro.model.shift import FEWEST_PATIENTS, Batch, measure_shift
from asc_kedro.runtime.arrays import Floats

SITE_CHECK = "site_check.csv"
COLUMNS = ["site", "slides", "patients", "separation", "p", "new_site"]


def patient_numbers(origins: Sequence[Origin | Row]) -> tuple[int, ...]:
    return numbered([origin.patient_id and origin.patient for origin in origins])


def numbered(patients: Sequence[str | None]) -> tuple[int, ...]:
    """Number the slides' patients, which tells nothing of their ids. Give none unless all are known."""
    numbers = {patient: number for number, patient in enumerate(dict.fromkeys(patients))}
    return tuple(numbers[patient] for patient in patients) if all(patients) else ()


@dataclass(frozen=True)
class SiteCheck:
    """`table` has a row a site. `verdicts` give each slide its site's, which is None if untested."""

    table: pd.DataFrame
    verdicts: dict[str, bool | None]

    @property
    def is_alarming(self) -> bool:
        return any(self.verdicts.values())

    @property
    def words(self) -> str:
        return site_words(self.verdicts.values())


def check_sites(known: Batch, rows: Iterable[Row], means: Mapping[str, Floats]) -> SiteCheck:
    """The slides of small sites, and those that name none, are tested together under no name."""
    rows = sorted(rows, key=lambda row: row.slide_id)
    sizes = Counter(site for site, _ in {(row.site, row.patient) for row in rows})

    def site_of(row: Row) -> str:
        return row.site if row.site and sizes[row.site] >= FEWEST_PATIENTS else ""

    checks, verdicts = [], dict[str, bool | None]()
    for batch in groups(rows, site_of):
        slides = [row.slide_id for row in batch]
        new = Batch(np.stack([means[slide] for slide in slides]), patient_numbers(batch))
        shift = measure_shift(known, new)
        verdict = None if np.isnan(shift.p) else shift.is_alarming
        checks.append((site_of(batch[0]), len(slides), *shift, verdict))
        verdicts |= dict.fromkeys(slides, verdict)
    return SiteCheck(pd.DataFrame(checks, columns=COLUMNS), verdicts)


def site_words(verdicts: Iterable[object]) -> str:
    """Sum up the slides' verdicts."""
    counts = Counter(verdicts)
    if counts[True]:
        return (
            f"Warning: as a whole, {counts[True]:,} slides look as if from a new site: another "
            "hospital, scanner or stain than the model knows. The study's figures and threshold may "
            f"not hold for them, so check those on some labelled slides. See {SITE_CHECK}."
        )
    if counts[False]:
        return f"As a whole, {counts[False]:,} slides show no sign of being from a new site."
    return f"Not checked for a new site: that needs {FEWEST_PATIENTS} patients, both new and in the model."
