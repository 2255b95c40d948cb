from asc_kedro.augment.settings import AugmentSettings, CorruptionSettings
from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.encoders.records import Encoders
from asc_kedro.runtime.runner import Runtime
from asc_kedro.slides.records import Tiles


def embed(
    folds: Folds,
    tiles: Tiles,
    encoders: Encoders,
    augment: AugmentSettings,
    corruption: CorruptionSettings,
    runtime: Runtime,
) -> Bags:
    from asc_kedro.encoders.bagging import embed_slides

    return embed_slides(
        folds, tiles, encoders, augment, runtime, corruption.seed if corruption.test else None
    )
