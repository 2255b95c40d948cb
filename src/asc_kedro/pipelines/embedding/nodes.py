from asc_kedro.augment.settings import AugmentSettings, CorruptionSettings
from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.encoders.records import Encoders
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.runtime.runner import Runtime
from asc_kedro.several.records import Branches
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


def embed_others(
    folds: Folds,
    tiles: Tiles,
    encoders: Encoders,
    bags: Bags,
    backbone: BackboneSettings,
    augment: AugmentSettings,
    corruption: CorruptionSettings,
    runtime: Runtime,
) -> Branches:
    """`encoders` and `bags` are the first encoder's. Most studies have no other."""
    from asc_kedro.several.inputs import plan_branches
    from asc_kedro.several.stage import embed_branches

    seed = corruption.seed if corruption.test else None
    planned = plan_branches(tiles, backbone)
    return embed_branches(planned, encoders, bags, folds, augment, runtime, seed)
