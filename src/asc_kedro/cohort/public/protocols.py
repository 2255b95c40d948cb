"""The published protocols: which of a data set's slides train, validate and test."""

from collections.abc import Sequence

import numpy as np

from asc_kedro.cohort.public.camelyon import camelyon16_rows, camelyon17_rows
from asc_kedro.cohort.public.sicap import read_sicap
from asc_kedro.cohort.records import Cohort, Protocol, Row, Sides
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.store import Store
from asc_kedro.tasks import Binary

TASK = Binary(classes=("normal", "tumor"))
TRAINING_SLIDES = 270
ASC_TRAIN, ASC_VAL = (23, 17), (33, 21)
"""Normal and tumour slides."""
INC_REPEATS, INC_GALLERY, INC_VAL = 5, 8, (59, 41)
INC_ELIGIBLE = [f"tumor_{number:03}" for number in (11, 47, 55, 58, 68, 82, 85, 90, 102)]
"""By the INC authors' count, the training slides with 1,000 to 3,000 tumour tiles."""


def read_public(settings: CohortSettings, store: Store) -> Cohort:
    folder, whole = settings.folder, settings.check_counts
    if not folder or not folder.is_dir():
        raise UserError(
            f"cohort.folder, {folder}, must be the data set's folder: --params cohort.folder=DIR"
        )
    if settings.layout == "sicap_mil":
        return read_sicap(folder, whole)
    if settings.layout == "camelyon17":
        if not settings.gallery_folder:
            raise UserError(
                "CAMELYON17's galleries come from CAMELYON16. Add cohort.gallery_folder=DIR"
            )
        rows, name = camelyon16_rows(settings.gallery_folder, whole, store), "CAMELYON17"
        test = camelyon17_rows(folder, whole)
    else:
        rows, name = camelyon16_rows(folder, whole, store), "CAMELYON16"
        test = [row for row in rows if row.split == "test"]
    pool = [row for row in rows if row.split == "train"]
    protocol = (_asc if settings.layout == "camelyon16" else _inc)(pool, test, settings.seed)
    used = {slide for sides in protocol.folds for slide in sides.train + sides.val + sides.test}
    kept = {row.slide_id: row for row in pool + test if row.slide_id in used}
    return Cohort(name=name, task=TASK, rows=kept, protocol=protocol)


def _asc(pool: list[Row], test: list[Row], seed: int) -> Protocol:
    rng = np.random.default_rng(seed)
    train = _draw(pool, ASC_TRAIN, len(pool), rng)
    val = _draw([row for row in pool if row.slide_id not in train], ASC_VAL, len(pool), rng)
    return Protocol(
        folds=(Sides(train=train, val=val, test=tuple(row.slide_id for row in test)),),
        design=f"ASC's protocol: {len(train)} training, {len(val)} validation and {_tested(test)}",
    )


def _inc(pool: list[Row], test: list[Row], seed: int) -> Protocol:
    tumours = [row.slide_id for row in pool if row.target == (1,)]
    eligible = [name for name in INC_ELIGIBLE if name in tumours]
    if len(eligible) < INC_GALLERY:
        eligible = tumours[: max(1, min(len(INC_ELIGIBLE), len(tumours) // 2))]
    order, folds = np.random.default_rng(seed).permutation(eligible), []
    for repeat in range(INC_REPEATS):
        rng = np.random.default_rng([seed, repeat])
        gallery = tuple(np.roll(order, repeat)[:INC_GALLERY].tolist())
        val = _draw([row for row in pool if row.slide_id not in gallery], INC_VAL, len(pool), rng)
        spare = [row.slide_id for row in pool if row.target == (0,) and row.slide_id not in val]
        normal = tuple(rng.permutation(spare)[: len(gallery)].tolist())
        folds.append(
            Sides(train=gallery + normal, val=val, test=tuple(row.slide_id for row in test))
        )
    return Protocol(
        folds=tuple(folds),
        design=f"INC's protocol: {INC_REPEATS} repeats of {len(gallery)} gallery slides (and {len(normal)} "
        f"normal ones for the baselines), {len(val)} validation and {_tested(test)}",
    )


def _draw(
    rows: Sequence[Row], counts: tuple[int, int], among: int, rng: np.random.Generator
) -> tuple[str, ...]:
    """Draw normal and tumour slides; from a part of the data set, proportionally fewer."""
    drawn: list[str] = []
    for label, count in enumerate(counts):
        names = [row.slide_id for row in rows if row.target == (label,)]
        drawn += rng.permutation(names)[: max(2, round(count * among / TRAINING_SLIDES))].tolist()
    return tuple(drawn)


def _tested(test: list[Row]) -> str:
    return f"{len(test)} test slides, {sum(row.target == (1,) for row in test)} of them positive"
