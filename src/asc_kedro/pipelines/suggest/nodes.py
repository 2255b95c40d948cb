import pandas as pd

from asc_kedro.cohort.records import Cohort
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.runtime.runner import Runtime
from asc_kedro.slides.records import Tiles
from asc_kedro.suggest.settings import SuggestSettings


def choose(
    candidates: Cohort,
    tiles: Tiles,
    settings: SuggestSettings,
    backbone: BackboneSettings,
    cohort: CohortSettings,
    runtime: Runtime,
) -> pd.DataFrame:
    from asc_kedro.suggest.stage import plain_bags, suggest_slides

    bags = plain_bags(candidates, tiles, backbone, cohort, runtime)
    return suggest_slides(candidates, bags, settings.slides, runtime)
