"""From a table with few labels, or none, to the slides to label next."""

import numpy as np
import pandas as pd

from asc_kedro.augment.settings import OperationSettings
from asc_kedro.bags.records import Bag
from asc_kedro.cohort.records import Cohort
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.stage import refuse_failures
from asc_kedro.encoders.bagging import Request, make_bags
from asc_kedro.encoders.pathology import state_licence
from asc_kedro.encoders.records import Encoder
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import fetch_encoder
from asc_kedro.model.novelty import mean_embeddings
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.progress import say
from asc_kedro.runtime.runner import Runtime
from asc_kedro.slides.records import Tiles
from asc_kedro.suggest.table import suggestions


def plain_bags(
    cohort: Cohort,
    tiles: Tiles,
    backbone: BackboneSettings,
    settings: CohortSettings,
    runtime: Runtime,
) -> dict[str, Bag]:
    """Give each slide its features or its frozen embedding, with no views. A study reuses them."""
    refuse_failures(tiles.failures, cohort, settings)
    bags = {name: Bag.at(imported.entry) for name, imported in tiles.imported.items()}
    if not (wanted := [name for name in tiles.slides if name not in bags]):
        return bags
    entry = fetch_encoder(backbone, runtime)
    encoder = Encoder(
        model=backbone.model, method="frozen", entry=entry, augment=OperationSettings()
    )
    if backbone.pretrained:
        state_licence(encoder.history().card or encoder.history().model)
    made = make_bags([Request(encoder, name) for name in wanted], tiles, runtime)
    bags |= {request.slide: bag for request, bag in made.items() if isinstance(bag, Bag)}
    failures = {r.slide: str(error) for r, error in made.items() if r.slide not in bags}
    refuse_failures(failures, cohort, settings)
    return bags


def suggest_slides(
    cohort: Cohort, bags: dict[str, Bag], count: int, runtime: Runtime
) -> pd.DataFrame:
    """The table's order changes nothing."""
    names = sorted(bags)
    rows = [cohort.rows[name] for name in names]
    if not {row.patient for row in rows} - {row.patient for row in rows if row.target}:
        raise UserError(f"Every slide of {cohort.name} that could be suggested has failed.")
    if failed := len(cohort.rows) - len(bags):
        say(f"{failed:,} slides failed, and are left out.")
    means = mean_embeddings([bags[name] for name in names], runtime.artifacts)
    table = suggestions(rows, means, np.array([bags[name].summary.count for name in names]), count)
    if len(table) < count:
        say(f"Only {len(table):,} patients are left to label, so all of them are listed.")
    return table
