"""All that a study found, as the report needs it."""

from dataclasses import dataclass, replace

import pandas as pd

from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Annotations, Cohort, Folds
from asc_kedro.encoders.records import Consistency, Encoders
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.evaluation.scored import Scored
from asc_kedro.fewshot.records import Examples
from asc_kedro.mil.settings import MilSettings
from asc_kedro.model.settings import FinalSettings
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.records import Fits, gather
from asc_kedro.search.records import Searches
from asc_kedro.search.settings import SearchSettings
from asc_kedro.several.records import Branches
from asc_kedro.slides.records import Tiles
from asc_kedro.slides.settings import TileSettings


@dataclass(frozen=True)
class Findings:
    """Each field is the catalog's dataset of that name."""

    study: str
    tile_settings: TileSettings
    mil_settings: MilSettings
    backbone_settings: BackboneSettings
    augment_settings: AugmentSettings
    search_settings: SearchSettings
    final_settings: FinalSettings
    runtime: Runtime
    cohort: Cohort
    tiles: Tiles
    annotations: Annotations
    cautions: tuple[str, ...]
    folds: Folds
    encoders: Encoders
    consistency: Consistency
    consistency_table: pd.DataFrame
    bags: Bags
    views: pd.DataFrame
    searches: Searches
    trials: pd.DataFrame
    gallery_curve: Fits
    retrievals: Examples
    fits: Fits
    scored: list[Scored]
    predictions: pd.DataFrame
    metrics: pd.DataFrame
    intervals: pd.DataFrame
    differences: pd.DataFrame
    classes: pd.DataFrame
    branches: Branches

    def by_encoder(self) -> dict[str, "Findings"]:
        """Give each of several encoders' inputs and fits, under their plain names. Results stay the study's."""
        return {
            name: replace(
                self,
                tiles=branch.tiles,
                backbone_settings=branch.backbone,
                encoders=branch.encoders,
                bags=branch.bags,
                searches=branch.searches,
                fits=gather(branch.parts, branch.finals),
                branches=Branches(),
            )
            for name, branch in self.branches.named.items()
        }
