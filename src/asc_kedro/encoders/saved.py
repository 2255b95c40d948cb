"""Using an encoder that another study saved."""

import shutil
from pathlib import Path

from asc_kedro.augment.settings import OperationSettings
from asc_kedro.cohort.records import Folds
from asc_kedro.cohort.seen import SEEN, Seen, find_overlap
from asc_kedro.encoders.records import ARCHITECTURE, FILES, Architecture, Encoder, History
from asc_kedro.encoders.settings import FEEDING, BackboneSettings
from asc_kedro.runtime.errors import UserError, listing
from asc_kedro.runtime.progress import say
from asc_kedro.runtime.store import Store
from asc_kedro.slides.records import Tiles


def saved_files(folder: Path, settings: BackboneSettings) -> list[Path]:
    """List a saved encoder's files, refusing settings that it cannot follow."""
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise UserError(
            f"backbone.model, {folder}, is not a saved encoder: it has no {missing[0]}. Name a "
            "study's encoder folder, or put hf-hub: before a Hugging Face repository."
        )
    architecture = Architecture.read(folder / ARCHITECTURE)
    for key in sorted(FEEDING):
        if getattr(settings, key) not in (None, own := getattr(architecture, key)):
            raise UserError(f"The encoder in {folder} has {key} {own}. Unset backbone.{key}.")
    return [folder / name for name in FILES]


def copy_files(files: list[Path], folder: Path) -> None:
    for file in files:
        shutil.copyfile(file, folder / file.name)


def seen_by(encoder: Encoder, folds: Folds, tiles: Tiles, store: Store) -> Seen:
    """Give the traces of all that the shipped fold's encoder was trained on, here or before."""
    seen = _seen_before(BackboneSettings(model=encoder.model))
    if encoder.method == "frozen":
        return seen
    return seen.after(folds.shipped.train, folds.origins, tiles, store)


def check_unseen(
    history: History, settings: BackboneSettings, folds: Folds, tiles: Tiles, store: Store
) -> None:
    """Refuse an encoder that was trained on test slides, on copies of them, or on their patients."""
    if not history.slides:
        return
    contents, tests = set(history.slides), {slide for fold in folds.folds for slide in fold.test}
    known = [name for name, slide in tiles.slides.items() if slide.content in contents]
    seen = _seen_before(settings)
    overlap = find_overlap(seen, known, folds.origins, tiles, folds.same_patient_ids, store)
    for leaked, what in (
        (overlap.slides & tests, "{} of this study's test slides"),
        (overlap.of_patients & tests, "the patients of {} of this study's test slides"),
    ):
        if leaked:
            raise UserError(
                f"The encoder {settings.model} was trained on {what.format(len(leaked))}:\n"
                f"{listing(sorted(leaked))}\nIts results would be optimistic. Test on other "
                f"patients, or name {history.model} and train it again."
            )
    overlap.require_certainty(tests, folds.origins, f"the encoder {settings.model}")
    if tests and not any(study.patients for study in seen.studies):
        say(
            f"The encoder {settings.model} keeps no patients, so only you can know that it was not "
            "trained on other slides of this study's test patients."
        )


def check_signs(history: History, model: str, augment: OperationSettings) -> None:
    """Refuse an encoder that is consistent under other signs."""
    own = history.augment
    if own and (set(own.negated), own.fill) != (set(augment.negated), augment.fill):
        raise UserError(
            f"The encoder {model} was made consistent under other operations. Set "
            f"augment.negated=[{','.join(own.negated)}] and augment.fill={own.fill}."
        )


def _seen_before(settings: BackboneSettings) -> Seen:
    return Seen.at(settings.saved / SEEN) if settings.saved else Seen()
