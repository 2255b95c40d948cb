from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.encoders.records import Encoders
from asc_kedro.model.settings import FinalSettings
from asc_kedro.runtime.files import Files
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.records import Fits
from asc_kedro.slides.records import Tiles
from asc_kedro.slides.settings import TileSettings


def blend(folds: Folds, parts: Fits, settings: FinalSettings, runtime: Runtime) -> Fits:
    from asc_kedro.model.stage import fit_final

    return fit_final(folds, parts, settings, runtime)


def save(
    study: str,
    folds: Folds,
    tiles: Tiles,
    encoders: Encoders,
    bags: Bags,
    parts: Fits,
    finals: Fits,
    settings: TileSettings,
    runtime: Runtime,
    cohort: CohortSettings,
) -> Files:
    from asc_kedro.model.saving import model_files

    return model_files(
        study, folds, tiles, encoders, bags, parts, finals, settings, runtime, cohort.columns
    )
