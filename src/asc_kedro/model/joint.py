"""Applying a model of several encoders: each encoder's model scores the slides, and those are blended."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from asc_kedro.bags.matching import carried, matching_tiles, same_tiles
from asc_kedro.bags.records import Bag
from asc_kedro.cohort.covariates import Covariates
from asc_kedro.cohort.records import Cohort
from asc_kedro.model.model import Model, Scores
from asc_kedro.model.records import ENCODERS, ModelCard
from asc_kedro.runtime.errors import UserError
from asc_kedro.scoring.records import FINAL, on_encoder
from asc_kedro.stats.calibration import logit, sigmoid


def cohorts_by_encoder(model: Model, cohort: Cohort) -> dict[str, Cohort]:
    """Give each encoder its column of features, or else the slides to embed."""
    has_pixels = all(source.path for source in cohort.sources)
    if lacking := [
        f"features_{name}"
        for name, branch in model.branches.items()
        if name not in cohort.feature_columns and not (has_pixels and branch.encoder)
    ]:
        embeds = all(branch.encoder for branch in model.branches.values())
        columns = ", ".join(f"features_{name}" for name in model.branches)
        raise UserError(
            f"The model in {model.folder} blends several encoders, so it needs "
            f"{'the slides themselves' if embeds else f'a table with the columns {columns}'}. "
            f"Here is no {' and no '.join(lacking)}. To use one encoder alone, name its model in "
            f"{model.folder / ENCODERS}."
        )
    return {name: cohort.with_features(name) for name in model.branches}


def joint_scores(
    card: ModelCard, scored: Mapping[str, tuple[Bag, Scores]], covariates: Covariates
) -> Scores:
    """Blend one slide's scores, given by encoder. Its tiles and its novelty are the first encoder's."""
    onto, first = next(iter(scored.values()))
    slide, tiles = {}, {}
    for name, (bag, scores) in scored.items():
        method, logits = on_encoder(FINAL, name), logit(scores.tiles)
        if not (onto.summary.span and same_tiles(onto, bag)):
            logits = carried(logits, matching_tiles(onto, bag), len(scores.logits))
        slide[method], tiles[method] = [scores.logits], [logits]
    blended = card.score(slide, covariates)
    return replace(
        first,
        slide=blended[0],
        halves=blended[1:],
        logits=card.blend(slide),
        tiles=sigmoid(card.blend(tiles)),
        parts=np.empty((0, len(first.slide))),
    )
