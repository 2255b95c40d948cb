"""How well tile scores follow the annotations of test slides."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from asc_kedro.bags.records import Bags
from asc_kedro.cohort.annotations import tile_labels
from asc_kedro.cohort.records import Annotations, Cohort, Fold, Folds
from asc_kedro.runtime.arrays import Integers
from asc_kedro.scoring.records import CLINICAL, Fit
from asc_kedro.slides.annotations.labels import NEITHER, POSITIVE
from asc_kedro.stats.metrics import auc


def tile_aucs(
    cohort: Cohort, annotations: Annotations, folds: Folds, bags: Bags, fits: Iterable[Fit]
) -> list[dict[str, object]]:
    """Give each fit's AUC over the tiles of annotated and of negative test slides, as rows of metrics."""
    known = {fold.name: _labels(cohort, annotations, fold, bags) for fold in folds.folds}
    rows: list[dict[str, object]] = []
    for fit in fits:
        if fit.method == CLINICAL or not (labels := known[fit.fold]):
            continue
        truth = np.concatenate(list(labels.values()))
        logits = np.concatenate(fit.tile_logits(list(labels)))
        outputs = [
            (own[own != NEITHER] == POSITIVE, each[own != NEITHER])
            for own, each in zip(truth.T, logits.T, strict=True)
        ]
        values = [auc(*output) for output in outputs if output[0].any() and not output[0].all()]
        if values and not np.isnan(logits).any():
            keys = {"method": fit.method, "fold": fit.fold, "seed": fit.seed, "split": "test"}
            rows.append({**keys, "metric": "tile_auc", "value": np.mean(values)})
    return rows


def _labels(
    cohort: Cohort, annotations: Annotations, fold: Fold, bags: Bags
) -> dict[int, Integers]:
    """Label the tiles, (tiles, outputs), of each test slide by its place."""
    if not cohort.task.has_classes or not annotations.slides.keys() & set(fold.test):
        return {}
    labels = {}
    for place, slide in enumerate(fold.test):
        bag, target = bags[fold.name][slide], cohort.rows[slide].target
        if target and bag.summary.span:
            facts = (
                annotations.slides.get(slide),
                bag.coords(),
                bag.summary.span,
                cohort.task,
                target,
            )
            columns = [tile_labels(*facts, output) for output in range(len(target))]
            labels[place] = np.stack(
                [np.full(bag.summary.count, NEITHER) if c is None else c for c in columns], 1
            )
    return labels


def mean_tile_aucs(metrics: pd.DataFrame, folds: Folds) -> dict[str, float]:
    """Average each method's tile AUC over seeds and folds, which weigh by their test slides."""
    slides = {fold.name: len(fold.test) for fold in folds.folds}
    return {
        str(method): float(np.average(rows["value"], weights=rows["fold"].map(slides)))
        for method, rows in metrics[metrics["metric"] == "tile_auc"].groupby("method")
    }
