"""Making each fold's final model from its other fits."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from asc_kedro.cohort.records import Fold, Folds
from asc_kedro.model.blend import Blend, fit_blend
from asc_kedro.model.clinical import check_logits
from asc_kedro.model.records import BLEND, Half
from asc_kedro.model.settings import FinalSettings
from asc_kedro.runtime.arrays import Floats, read_arrays, write_arrays
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Job
from asc_kedro.scoring.records import CLINICAL, FINAL, LOGITS, SLIDES, Fit, Fits
from asc_kedro.stats.thresholds import sensitivity_threshold

REVISION = 2


def fit_final(folds: Folds, fits: Fits, settings: FinalSettings, runtime: Runtime) -> Fits:
    """Fit `final`. With covariates, also fit its two halves: `clinical` and `slides`."""
    settings.check(folds.shipped.task)
    finals = []
    for fold in folds.folds:
        parts = parts_of(fits, fold, settings)
        halves = {CLINICAL: ({}, fold), SLIDES: (parts, fold.without_covariates())}
        blends = (halves if fold.covariates else {}) | {FINAL: (parts, fold)}
        for method, (blended, known) in blends.items():
            entry = runtime.artifacts.fetch(_blending(blended, known, settings))
            fit = Fit(
                method=method, fold=fold.name, seed=0, kind="blend", model=entry, scores=entry
            )
            thresholds = final_thresholds(fit.logits()[0], fold, settings)
            finals.append(fit.model_copy(update={"thresholds": thresholds}))
    return Fits(fits=tuple(finals))


def parts_of(fits: Fits, fold: Fold, settings: FinalSettings) -> dict[str, list[Fit]]:
    """Gather the seeds of each method that is blended, with the share that it has there."""
    seeds = defaultdict(list)
    for fit in fits.fits:
        if fit.fold == fold.name:
            seeds[fit.method].append(fit)
    shares = settings.shares({name: fitted[0].share for name, fitted in seeds.items()})
    return {
        name: [fit.model_copy(update={"share": share}) for fit in seeds[name]]
        for name, share in shares.items()
    }


def halves_of(finals: Fits, fold: Fold) -> dict[str, Half]:
    return {
        fit.method: Half(
            blend=Blend.read(fit.model.folder / BLEND), thresholds=fit.thresholds or ()
        )
        for fit in finals.fits
        if fit.fold == fold.name and fit.method != FINAL
    }


def _blending(parts: dict[str, list[Fit]], fold: Fold, settings: FinalSettings) -> Job:
    inputs = {
        "parts": {name: [(fit.scores.digest, fit.share) for fit in parts[name]] for name in parts},
        "methods": settings.methods,
        "fold": fold.model_dump(exclude={"name", "annotations"}),
    }
    return Job("blends", REVISION, inputs, partial(_blend, parts, fold, bool(settings.methods)))


def _blend(parts: dict[str, list[Fit]], fold: Fold, keep_all: bool, folder: Path) -> None:
    arrays = {
        name: [read_arrays(fit.scores.folder / LOGITS) for fit in seeds]
        for name, seeds in parts.items()
    }

    def of(key: str, reduce: Callable[[Floats], Floats]) -> dict[str, Sequence[Floats]]:
        return {name: [reduce(seed[key]) for seed in seeds] for name, seeds in arrays.items()}

    def over_heads(logits: Floats) -> Floats:
        return np.asarray(logits.mean(1))

    checks = of("check", over_heads)
    blend = fit_blend(
        checks, {name: seeds[0].share for name, seeds in parts.items()}, fold, keep_all
    )
    check = (blend(checks) + check_logits(fold)).astype(np.float32)
    unseen = blend(of("unseen", over_heads), [fold.covariates.get(s, {}) for s in fold.unseen])
    blended = {"check": check[:, None], "unseen": unseen[:, None]}
    tiles = {key for seeds in arrays.values() for key in seeds[0] if key.startswith("tiles.")}
    blended |= {key: blend(of(key, np.asarray)) for key in tiles}
    write_arrays(folder / LOGITS, blended)
    blend.write(folder / BLEND)


def final_thresholds(logits: Floats, fold: Fold, settings: FinalSettings) -> tuple[float, ...]:
    """Shapes: logits (the fold's check slides, 1, outputs)."""
    checks, scores = fold.checks(), fold.task.scores(logits)
    if not settings.sensitivity:
        return tuple(fold.task.thresholds(scores, checks, calibrated=True).tolist())
    outputs = zip(checks.targets.T > 0, scores.T, strict=True)
    return tuple(sensitivity_threshold(*output, settings.sensitivity) for output in outputs)
