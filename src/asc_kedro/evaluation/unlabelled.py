"""How familiar a study's unlabelled slides are to its model."""

import pandas as pd

from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Cohort, Folds
from asc_kedro.model.novelty import FLAG_ABOVE, Reference, mean_embeddings
from asc_kedro.runtime.store import Store


def with_novelty(
    predictions: pd.DataFrame, cohort: Cohort, folds: Folds, bags: Bags, store: Store
) -> pd.DataFrame:
    """Give the shipped fold's unlabelled slides the columns that a prediction would give them."""
    fold = folds.shipped
    if not (unlabelled := [slide for slide in fold.unseen if not cohort.rows[slide].target]):
        return predictions
    known, new = (
        mean_embeddings([bags[fold.name][slide] for slide in slides], store)
        for slides in (fold.targets, unlabelled)
    )
    by_slide = dict(zip(unlabelled, map(Reference(known).novelty, new), strict=True))
    novelty = predictions["slide_id"].map(by_slide).where(predictions["fold"] == fold.name)
    unfamiliar = (novelty > FLAG_ABOVE).astype("boolean").where(novelty.notna())
    return predictions.assign(novelty=novelty, unfamiliar=unfamiliar)
