import pandas as pd

from asc_kedro.cohort.records import Cohort, Folds
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.stage import admit, load_cohort
from asc_kedro.runtime.progress import say
from asc_kedro.runtime.runner import Runtime
from asc_kedro.slides.records import Tiles
from asc_kedro.slides.settings import TileSettings


def read_cohort(settings: CohortSettings, runtime: Runtime) -> Cohort:
    cohort = load_cohort(settings, runtime)
    for note in cohort.notes:
        say(note)
    return cohort


def tile(cohort: Cohort, settings: TileSettings, runtime: Runtime) -> Tiles:
    from asc_kedro.slides.stage import tile_slides

    return tile_slides([row.source for row in cohort.rows.values()], settings, runtime)


def make_folds(
    cohort: Cohort, tiles: Tiles, slides: pd.DataFrame, settings: CohortSettings
) -> Folds:
    """`slides` is an input so that slides.csv is written before a failed slide stops the run."""
    return admit(cohort, tiles, settings)
