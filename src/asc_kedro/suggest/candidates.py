"""The slides to choose among."""

from asc_kedro.cohort.description import describe
from asc_kedro.cohort.records import Cohort
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.table import read_table
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.progress import say


def read_candidates(settings: CohortSettings) -> Cohort:
    """Read the table without the patients set aside for validation or testing.

    Those must stay a fair sample, and must not sway what a model is fitted on.
    """
    if not settings.table or settings.layout != "table":
        raise UserError(
            "suggest chooses among the slides of your table. Add: --env=study --params "
            "cohort.table=slides.csv"
        )
    cohort = read_table(settings.table, settings, labelling=True)
    rows = cohort.rows.values()
    aside = {row.patient for row in rows if row.split in ("val", "test")}
    kept = {row.slide_id: row for row in rows if row.patient not in aside}
    labels = f"Labelled so far: {sum(bool(row.target) for row in rows):,} slides"
    if cohort.headers.keys().isdisjoint(("label", "time")):
        labels = "No column was read as labels. If there is one, set cohort.columns.label."
    say(describe(cohort, labels))
    if aside:
        say(f"  {len(rows) - len(kept):,} validation and test slides take no part in the choice.")
    labelled = {row.patient for row in kept.values() if row.target}
    if all(row.patient in labelled for row in kept.values()):
        raise UserError(
            f"{cohort.name} leaves nothing to suggest: every patient has a labelled slide, or is "
            "for validation or testing. List your other slides too, with empty labels."
        )
    return cohort.model_copy(update={"rows": kept})
