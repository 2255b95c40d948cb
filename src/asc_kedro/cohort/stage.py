"""Loading a study's cohort, and admitting its slides once they are tiled."""

from collections.abc import Iterable
from functools import partial

from asc_kedro.cohort.conflicts import numbers
from asc_kedro.cohort.description import describe
from asc_kedro.cohort.folds import plan_folds
from asc_kedro.cohort.public.protocols import read_public
from asc_kedro.cohort.records import Annotations, Cohort, Folds, groups
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.table import read_table
from asc_kedro.runtime.errors import UserError, listing
from asc_kedro.runtime.progress import say
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Job
from asc_kedro.slides.records import Tiles


def load_cohort(settings: CohortSettings, runtime: Runtime) -> Cohort:
    """Read the cohort, and refuse it before any slide is opened if its folds cannot be made."""
    if settings.layout == "demo":
        cohort = _demo_cohort(settings, runtime)
    elif settings.layout != "table":
        cohort = read_public(settings, runtime.artifacts)
    elif settings.table:
        cohort = read_table(settings.table, settings)
    else:
        raise UserError("cohort.table is not set. Add: --params cohort.table=slides.csv")
    say(describe(cohort))
    say(f"  Design: {plan_folds(cohort, settings).design}")
    return cohort


def admit(
    cohort: Cohort,
    tiles: Tiles,
    annotations: Annotations,
    settings: CohortSettings,
    copies: Iterable[tuple[str, str]] = (),
) -> Folds:
    """Plan folds over the tiled slides. Failed ones are left out only on the user's word.

    `copies` are pairs of slides with the same look or values.
    """
    refuse_failures(tiles.failures, cohort, settings)
    _refuse_copies(cohort, tiles, copies)
    planned = plan_folds(cohort, settings, without=tiles.failures)
    folds = [
        fold.model_copy(
            update={
                "annotations": {s: e for s, e in annotations.slides.items() if s in fold.targets}
            }
        )
        for fold in planned.folds
    ]
    return planned.model_copy(update={"folds": tuple(folds)})


def refuse_failures(reasons: dict[str, str], cohort: Cohort, settings: CohortSettings) -> None:
    """Stop if any slide failed, unless the user has said to go on."""
    if reasons and not settings.skip_failed:
        failures = [f"{slide}: {reason}" for slide, reason in reasons.items()]
        raise UserError(
            f"{len(failures)} of {len(cohort.rows)} slides failed:\n{listing(failures)}\n"
            "The work on the others is kept. Fix these and run again, or go on without them: "
            "cohort.skip_failed=true"
        )


def _refuse_copies(cohort: Cohort, tiles: Tiles, copies: Iterable[tuple[str, str]]) -> None:
    """A slide that is saved twice could be trained on and then tested on, unless it has one patient."""
    tiled = [row for row in cohort.rows.values() if row.slide_id in tiles]
    same_bytes = groups(tiled, lambda row: tiles.content(row.slide_id))
    pairs = [[cohort.rows[slide] for slide in pair] for pair in copies]
    parted = [[a, b] for a, b in pairs if a.patient != b.patient]
    lines = [
        f"{numbers(same)}: {', '.join(row.slide_id for row in same)}"
        for same in same_bytes + parted
        if len(same) > 1
    ]
    if lines:
        raise UserError(
            f"{cohort.name} lists copies of one slide, perhaps in other formats. Keep one of each:\n"
            f"{listing(list(dict.fromkeys(lines)))}"
        )


def _demo_cohort(settings: CohortSettings, runtime: Runtime) -> Cohort:
    from asc_kedro.cohort.demo import TABLE, write_demo

    job = Job("demo", 1, {"settings": settings.demo}, partial(write_demo, settings.demo))
    cohort = read_table(runtime.artifacts.fetch(job).folder / TABLE, settings)
    return cohort.model_copy(update={"name": "the synthetic demo cohort", "synthetic": True})
