"""Gathering the shipped fold's final model into one movable folder."""

import numpy as np

from asc_kedro import __version__
from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.cohort.seen import Seen
from asc_kedro.cohort.settings import Columns
from asc_kedro.encoders.records import Encoders
from asc_kedro.encoders.saved import seen_by
from asc_kedro.model.blend import Blend
from asc_kedro.model.novelty import store_means
from asc_kedro.model.records import BLEND, CARD, ENCODER, ModelCard, Part
from asc_kedro.model.sites import patient_numbers
from asc_kedro.model.stage import halves_of
from asc_kedro.runtime.files import Files
from asc_kedro.runtime.runner import Runtime
from asc_kedro.scoring.records import FINAL, Fits
from asc_kedro.slides.records import Tiles
from asc_kedro.slides.settings import TileSettings


def model_files(
    study: str,
    folds: Folds,
    tiles: Tiles,
    encoders: Encoders,
    bags: Bags,
    fits: Fits,
    finals: Fits,
    settings: TileSettings,
    runtime: Runtime,
    columns: Columns | None = None,
) -> Files:
    """`columns` are the headers that the study named."""
    fold = folds.shipped
    (final,) = (fit for fit in finals.fits if (fit.method, fit.fold) == (FINAL, fold.name))
    blend, encoder = Blend.read(final.model.folder / BLEND), encoders.folds.get(fold.name)
    kept = [fit for fit in fits.fits if fit.fold == fold.name and fit.method in blend.weights]
    projections = {
        fit.projection: f"projections/{fit.projection.digest[:8]}" for fit in kept if fit.projection
    }
    parts = [
        Part.of(
            fit.method,
            fit.kind,
            fit.seed,
            projections[fit.projection] if fit.projection else None,
            fit.context,
        ).model_copy(update={"phrase": fit.phrase})
        for fit in kept
    ]
    known = [bags[fold.name][slide] for slide in fold.targets]
    entries = {f"{part.folder}/": fit.model for part, fit in zip(parts, kept, strict=True)}
    entries |= {f"{folder}/": entry for entry, folder in projections.items()}
    entries |= {
        "": store_means(known, runtime.artifacts),
        **({f"{ENCODER}/": encoder.entry} if encoder else {}),
    }
    imports = [features.facts for features in tiles.imported.values()]
    names = {facts.encoder for facts in imports} | {encoder.signature if encoder else None}
    contents = {content for slide in fold.targets for content in tiles.contents(slide)}
    card = ModelCard(
        study=study,
        version=__version__,
        synthetic=folds.synthetic,
        task=fold.task,
        tiles=_tiling(tiles, settings),
        feature_tiling=next((facts.tiling for facts in imports if facts.tiling), None),
        precision=runtime.hardware.precision,
        encoder=encoder.model if encoder else None,
        features=tuple(sorted(filter(None, names))),
        trained_encoder=bool(encoder and encoder.history().phases),
        blend=blend,
        thresholds=final.thresholds or (),
        halves=halves_of(finals, fold),
        parts=tuple(parts),
        seen=tuple(sorted(contents.union(encoder.history().slides if encoder else ()))),
        patients=patient_numbers([folds.origins[s] for s in fold.targets if folds.origins]),
        columns=columns or Columns(),
        checksums={
            f"{at}{name}": checksum
            for at, entry in entries.items()
            for name, checksum in entry.checksums().items()
        },
    )
    files: Files = {
        f"{at}{name}": entry.folder / name
        for at, entry in entries.items()
        for name in entry.checksums()
    }
    seen = seen_by(encoder, folds, tiles, runtime.artifacts) if encoder else Seen()
    files |= seen.files(f"{ENCODER}/")
    seen = seen.after(fold.targets, folds.origins, tiles, runtime.artifacts)
    return {**files, **seen.files(), CARD: card.dumps().encode()}


def _tiling(tiles: Tiles, settings: TileSettings) -> TileSettings:
    """New slides must be cut as the study's were, also where another tool chose those tiles."""
    grids = [slide.tiling.grid for name, slide in tiles.slides.items() if name in tiles.imported]
    if not grids:
        return settings
    microns = float(np.median([grid.span * grid.mpp for grid in grids]))
    return settings.model_copy(update={"size": grids[0].size, "mpp": microns / grids[0].size})
