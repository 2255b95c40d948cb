"""Blending the encoders' final models, and gathering all their fits under names that tell them apart."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from asc_kedro.bags.matching import carried, matching_tiles, same_tiles
from asc_kedro.bags.records import Bag
from asc_kedro.cohort.records import Fold, Folds
from asc_kedro.model.settings import FinalSettings
from asc_kedro.model.stage import fit_final
from asc_kedro.runtime.arrays import Integers, read_arrays, write_arrays
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Job, Store
from asc_kedro.scoring.records import FINAL, LOGITS, Fit, Fits, on_encoder
from asc_kedro.several.records import Branches


def blend_branches(
    branches: Branches, folds: Folds, settings: FinalSettings, runtime: Runtime
) -> Branches:
    """Give each encoder its own final model. Covariates join later, once for all of them."""
    folds = folds.without_covariates()
    return Branches(
        named={
            name: branch.model_copy(
                update={"finals": fit_final(folds, branch.parts, settings, runtime)}
            )
            for name, branch in branches.named.items()
        }
    )


def all_parts(branches: Branches, folds: Folds, store: Store) -> Fits:
    """List every encoder's fits, with tile scores on the first encoder's tiles.

    Only the encoders' final models have a share, which is the spread of their calibrated logits. So
    the blend adds those logits as they are, and an encoder that knows little counts for less.
    """
    first, fits = next(iter(branches.named.values())), []
    for name, branch in branches.named.items():
        for fold in folds.folds:
            found = [f for f in (*branch.finals.fits, *branch.parts.fits) if f.fold == fold.name]
            for fit in _carried(found, fold, first.bags[fold.name], branch.bags[fold.name], store):
                fits.append(_named(fit, name))
    notes = (note for branch in branches.named.values() for note in branch.parts.notes)
    return Fits(fits=tuple(fits), notes=tuple(dict.fromkeys(notes)))


def _named(fit: Fit, encoder: str) -> Fit:
    is_final = fit.method == FINAL
    return fit.model_copy(
        update={
            "method": on_encoder(fit.method, encoder),
            "share": float(fit.logits()[0].std(0).mean()) + 1e-6 if is_final else 0,
            "phrase": f"the blend of {encoder} alone" if is_final else fit.phrase,
        }
    )


def _carried(
    fits: list[Fit], fold: Fold, onto: Mapping[str, Bag], bags: Mapping[str, Bag], store: Store
) -> Iterator[Fit]:
    pairs = [(onto[slide], bags[slide]) for slide in fold.unseen]
    if all(same_tiles(*pair) for pair in pairs):
        yield from fits
        return
    matches = {
        f"tiles.{place}": matching_tiles(*pair)
        for place, pair in enumerate(pairs)
        if pair[0].summary.span
    }
    digests = [bag.entry.digest for pair in pairs for bag in pair]
    for fit in fits:
        inputs = {"scores": fit.scores.digest, "bags": digests}
        job = Job("carried-scores", 1, inputs, partial(_write_carried, fit, matches))
        yield fit.model_copy(update={"scores": store.fetch(job)})


def _write_carried(fit: Fit, matches: Mapping[str, Integers], folder: Path) -> None:
    arrays = read_arrays(fit.scores.folder / LOGITS)
    slides = {key: arrays[key] for key in ("check", "unseen")}
    outputs = slides["check"].shape[-1]
    tiles = {key: carried(arrays.get(key), rows, outputs) for key, rows in matches.items()}
    write_arrays(folder / LOGITS, slides | tiles)
