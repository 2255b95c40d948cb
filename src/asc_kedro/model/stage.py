"""Making each fold's final model from its other fits."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from asc_kedro.cohort.records import Fold, Folds
from asc_kedro.model.blend import fit_blend
from asc_kedro.model.records import BLEND
from asc_kedro.model.settings import FinalSettings
from asc_kedro.model.shares import shares_of
from asc_kedro.runtime.arrays import Floats, read_arrays, write_arrays
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Job
from asc_kedro.scoring.records import FINAL, LOGITS, Fit, Fits
from asc_kedro.stats.thresholds import sensitivity_threshold


def fit_final(folds: Folds, fits: Fits, settings: FinalSettings, runtime: Runtime) -> Fits:
    settings.check(folds.shipped.task)
    finals = []
    for fold in folds.folds:
        parts = parts_of(fits, fold)
        inputs = {
            "parts": {name: [fit.scores.digest for fit in own] for name, own in parts.items()},
            "shares": shares_of(parts, fold),
            "targets": [fold.targets[slide] for slide in fold.check],
            "patients": fold.patients_of(fold.check),
            "prevalence": fold.checks().prevalence.tolist(),
        }
        entry = runtime.artifacts.fetch(Job("scores", 2, inputs, partial(_blend, parts, fold)))
        fit = Fit(method=FINAL, fold=fold.name, seed=0, kind="blend", model=entry, scores=entry)
        thresholds = final_thresholds(fit, fold, settings)
        finals.append(fit.model_copy(update={"thresholds": thresholds}))
    return Fits(fits=tuple(finals))


def parts_of(fits: Fits, fold: Fold) -> dict[str, list[Fit]]:
    """Gather the seeds of the plain and the searched MIL, of `mean_pool` and of `inc`."""
    parts = defaultdict(list)
    for fit in fits.fits:
        if fit.fold == fold.name and fit.method in (fit.kind, f"{fit.kind}+search", "inc"):
            parts[fit.method].append(fit)
    return dict(parts)


def _blend(parts: dict[str, list[Fit]], fold: Fold, folder: Path) -> None:
    arrays = {
        name: [read_arrays(fit.scores.folder / LOGITS) for fit in own]
        for name, own in parts.items()
    }

    def of(key: str, reduce: Callable[[Floats], Floats]) -> dict[str, Sequence[Floats]]:
        return {name: [reduce(seed[key]) for seed in own] for name, own in arrays.items()}

    def over_heads(logits: Floats) -> Floats:
        return np.asarray(logits.mean(1))

    blend = fit_blend(of("check", over_heads), shares_of(parts, fold), fold)
    tiles = [key for key in next(iter(arrays.values()))[0] if key.startswith("tiles.")]
    blended = {key: blend(of(key, over_heads))[:, None] for key in ("check", "unseen")}
    blended |= {key: blend(of(key, np.asarray)) for key in tiles}
    write_arrays(folder / LOGITS, blended)
    blend.write(folder / BLEND)


def final_thresholds(fit: Fit, fold: Fold, settings: FinalSettings) -> tuple[float, ...]:
    checks, scores = fold.checks(), fold.task.scores(fit.logits()[0])
    if not settings.sensitivity:
        return tuple(fold.task.thresholds(scores, checks, calibrated=True).tolist())
    outputs = zip(checks.targets.T > 0, scores.T, strict=True)
    return tuple(sensitivity_threshold(*output, settings.sensitivity) for output in outputs)
