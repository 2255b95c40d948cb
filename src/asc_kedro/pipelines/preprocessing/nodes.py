from itertools import chain

import pandas as pd

from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.cohort.confounds import confounds
from asc_kedro.cohort.records import Annotations, Cohort, Folds
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.stage import admit, load_cohort
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.forecast.records import Forecast, Study
from asc_kedro.methods.registry import check_importable
from asc_kedro.mil.settings import MilSettings
from asc_kedro.model.settings import FinalSettings
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.files import Files
from asc_kedro.runtime.progress import say
from asc_kedro.runtime.runner import Runtime
from asc_kedro.search.settings import SearchSettings
from asc_kedro.slides.annotations.settings import AnnotationSettings
from asc_kedro.slides.records import Tiles
from asc_kedro.slides.settings import TileSettings


def read_cohort(
    settings: CohortSettings, mil: MilSettings, final: FinalSettings, runtime: Runtime
) -> Cohort:
    """What a later stage would refuse of the settings is refused here, before any long work."""
    for kind in mil.networks:
        check_importable(kind)
    cohort = load_cohort(settings, runtime)
    final.check(cohort.task)
    return cohort


def tile(cohort: Cohort, settings: TileSettings, runtime: Runtime) -> Tiles:
    from asc_kedro.bags.importing import import_features
    from asc_kedro.several.inputs import with_other_features
    from asc_kedro.slides.stage import tile_slides

    sources = cohort.sources
    tiles = tile_slides(sources, settings, runtime, import_features(sources, runtime, settings))
    return with_other_features(tiles, cohort, settings, runtime)


def annotate(
    cohort: Cohort,
    tiles: Tiles,
    slides: pd.DataFrame,
    settings: AnnotationSettings,
    runtime: Runtime,
) -> Annotations:
    """`slides` is an input so that slides.csv is written before anything can stop the run."""
    from asc_kedro.cohort.annotations import read_annotations

    return read_annotations(cohort, tiles, settings, runtime)


def inspect(
    cohort: Cohort, tiles: Tiles, annotations: Annotations, runtime: Runtime
) -> tuple[tuple[str, ...], Files]:
    from asc_kedro.report.contact_sheet import contact_sheet

    notes = confounds(cohort, tiles) + annotations.notes
    for note in notes:
        say(note)
    return notes, contact_sheet(cohort, tiles, annotations, notes, runtime)


def make_folds(
    cohort: Cohort,
    tiles: Tiles,
    annotations: Annotations,
    contact_sheet: Files,
    settings: CohortSettings,
    runtime: Runtime,
) -> Folds:
    """`contact_sheet` is an input so that it is written before a failed slide stops the run."""
    from asc_kedro.bags.copies import find_copies

    copies = [find_copies(part, runtime.artifacts) for part in tiles.columns.values() or [tiles]]
    return admit(cohort, tiles, annotations, settings, chain(*copies))


def forecast_work(
    folds: Folds,
    tiles: Tiles,
    backbone: BackboneSettings,
    augment: AugmentSettings,
    mil: MilSettings,
    search: SearchSettings,
    inc: IncSettings,
    runtime: Runtime,
) -> Forecast:
    from asc_kedro.forecast.stage import forecast
    from asc_kedro.several.inputs import plan_branches

    def of(tiles: Tiles, backbone: BackboneSettings) -> Forecast:
        return forecast(Study(folds, tiles, backbone, augment, mil, search, inc), runtime)

    branches = plan_branches(tiles, backbone)
    try:
        several = {name: of(branch.tiles, branch.backbone) for name, branch in branches.items()}
        found = Forecast.joined(several) if several else of(tiles, backbone)
    except UserError as error:
        found = Forecast(text=str(error), will_run=False)
    say(found.text if found.will_run else f"The study cannot go on as it is set. {found.text}")
    return found
