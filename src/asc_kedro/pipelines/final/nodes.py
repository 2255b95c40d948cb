from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.encoders.records import Encoders
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.mil.settings import MilSettings
from asc_kedro.model.settings import FinalSettings
from asc_kedro.runtime.files import Files
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.records import Fits
from asc_kedro.search.records import Searches
from asc_kedro.search.settings import SearchSettings
from asc_kedro.several.records import Branches
from asc_kedro.slides.records import Tiles
from asc_kedro.slides.settings import TileSettings


def fit_others(
    folds: Folds,
    branches: Branches,
    parts: Fits,
    searches: Searches,
    mil: MilSettings,
    search: SearchSettings,
    inc: IncSettings,
    final: FinalSettings,
    runtime: Runtime,
) -> tuple[Fits, Branches]:
    """`parts` and `searches` are the first encoder's. Most studies have no other."""
    from asc_kedro.several.blending import all_parts, blend_branches
    from asc_kedro.several.stage import fit_branches

    if not branches.named:
        return parts, branches
    branches = fit_branches(branches, parts, searches, folds, mil, search, inc, runtime)
    branches = blend_branches(branches, folds, final, runtime)
    return all_parts(branches, folds, runtime.artifacts), branches


def blend(
    folds: Folds, parts: Fits, branches: Branches, settings: FinalSettings, runtime: Runtime
) -> Fits:
    from asc_kedro.model.stage import fit_final

    if branches.named:
        # `methods` chose within each encoder.
        settings = settings.model_copy(update={"methods": None})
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
    branches: Branches,
) -> Files:
    from asc_kedro.model.saving import model_files
    from asc_kedro.several.saving import joint_model_files

    if branches.named:
        return joint_model_files(study, folds, branches, finals, settings, runtime, cohort.columns)
    return model_files(
        study, folds, tiles, encoders, bags, parts, finals, settings, runtime, cohort.columns
    )
