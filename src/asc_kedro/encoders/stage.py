"""Preparing each fold's encoder, and measuring its consistency."""

from functools import partial
from pathlib import Path

from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.cohort.records import Folds
from asc_kedro.encoders.consistency import measure
from asc_kedro.encoders.embedding import Embedder
from asc_kedro.encoders.pathology import TERMS, Card, card_of, state_licence
from asc_kedro.encoders.records import (
    HISTORY,
    MEASURES,
    Consistency,
    Encoder,
    Encoders,
    History,
    Measures,
)
from asc_kedro.encoders.sampling import split_tiles
from asc_kedro.encoders.saved import check_signs, check_unseen, copy_files, saved_files
from asc_kedro.encoders.settings import FEEDING, BackboneSettings
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.slides.records import Tiles


def prepare_encoders(
    folds: Folds,
    tiles: Tiles,
    settings: BackboneSettings,
    augment: AugmentSettings,
    runtime: Runtime,
) -> Encoders:
    """Fetch the encoder and, unless it stays frozen, train it on each fold's training slides."""
    if tiles.imported and settings.method != "frozen":
        raise UserError(
            f"backbone.method is {settings.method}, but the cohort brings its own features, which a "
            "trained encoder would not match. Unset it, or give slides without features."
        )
    if not needs_encoder(tiles, augment):
        return Encoders(folds={})
    start = fetch_encoder(settings, runtime)
    method, history = settings.method, History.read(start.folder / HISTORY)
    check_unseen(history, settings, folds, tiles, runtime.artifacts)
    check_signs(history, settings.model, augment)
    if settings.pretrained:
        state_licence(history.card or history.model)
    entries, operations = [start] * len(folds.folds), augment.operation_settings
    if method != "frozen":
        from asc_kedro.encoders.training.stage import train_encoders

        tile_sets = [split_tiles(fold, tiles)[0] for fold in folds.folds]
        entries = train_encoders(start, tile_sets, settings, operations, runtime)
    return Encoders(
        folds={
            fold.name: Encoder(model=settings.model, method=method, entry=entry, augment=operations)
            for fold, entry in zip(folds.folds, entries, strict=True)
        }
    )


def needs_encoder(tiles: Tiles, augment: AugmentSettings) -> bool:
    """Whether there are pixels, and features or views to make of them."""
    return bool(tiles.slides and (augment.operations or not tiles.imported))


def fetch_encoder(settings: BackboneSettings, runtime: Runtime) -> Entry:
    """Put the starting weights in the store, so that nothing later needs a model hub."""
    store = runtime.artifacts
    if settings.saved:
        files = saved_files(settings.saved, settings)
        return store.fetch(
            Job("encoders", 1, {"saved": store.digest_of(files)}, partial(copy_files, files))
        )
    card = card_of(settings.model)
    inputs = {
        "settings": settings.model_dump(include={"model", "normalisation", "pretrained", *FEEDING}),
        "card": card.model_dump(exclude=TERMS),
        "files": store.digest_of(card.local_files()),
    }
    return store.fetch(Job("encoders", 2, inputs, partial(_save_pretrained, card, settings)))


def measure_consistency(
    folds: Folds, tiles: Tiles, encoders: Encoders, settings: BackboneSettings, runtime: Runtime
) -> Consistency:
    """Measure each encoder once, on tiles that it did not train on."""
    if not encoders.folds:
        return Consistency()
    owners = {encoders.folds[fold.name]: fold for fold in (*folds.folds, folds.shipped)}
    samples = {encoder: split_tiles(fold, tiles)[1] for encoder, fold in owners.items()}
    if not all(encoder.augment.operations and len(held) > 1 for encoder, held in samples.items()):
        return Consistency()
    count = settings.consistency_tiles
    jobs = (
        Job(
            "consistency",
            revision=1,
            inputs={
                "encoder": [encoder.entry.digest, encoder.augment, runtime.hardware.precision],
                "tiles": [held.identity, count],
            },
            compute=partial(measure, Embedder(encoder, runtime), held, count),
        )
        for encoder, held in samples.items()
    )
    entries = dict(zip(samples, runtime.fetch_all(jobs, "Measuring consistency"), strict=True))
    by_fold = {name: entries[encoder] for name, encoder in encoders.folds.items()}
    return Consistency(
        folds={name: Measures.read(entry.folder / MEASURES) for name, entry in by_fold.items()},
        pictures=by_fold[folds.shipped.name],
    )


def _save_pretrained(card: Card, settings: BackboneSettings, folder: Path) -> None:
    # Importing timm or transformers takes seconds, which a run with a stored encoder should not pay.
    from asc_kedro.encoders.pretrained import save_pretrained

    save_pretrained(card, settings, folder)
