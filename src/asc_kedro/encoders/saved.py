"""Using an encoder that another study saved."""

import shutil
from pathlib import Path

from asc_kedro.augment.settings import OperationSettings
from asc_kedro.cohort.records import Folds
from asc_kedro.encoders.records import ARCHITECTURE, FILES, Architecture, History
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.runtime.errors import UserError, listing
from asc_kedro.slides.records import Tiles


def saved_files(folder: Path, settings: BackboneSettings) -> list[Path]:
    """List a saved encoder's files, refusing settings that it cannot follow."""
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise UserError(
            f"backbone.model, {folder}, is not a saved encoder: it has no {missing[0]}. Name a "
            "study's encoder folder, or put hf-hub: before a Hugging Face repository."
        )
    architecture = Architecture.read(folder / ARCHITECTURE)
    for key in ("input_size", "crops"):
        if getattr(settings, key) not in (None, own := getattr(architecture, key)):
            raise UserError(f"The encoder in {folder} has {key} {own}. Unset backbone.{key}.")
    return [folder / name for name in FILES]


def copy_files(files: list[Path], folder: Path) -> None:
    for file in files:
        shutil.copyfile(file, folder / file.name)


def check_reuse(
    history: History, model: str, augment: OperationSettings, folds: Folds, tiles: Tiles
) -> None:
    """Refuse an encoder that has seen test slides, or is consistent under other signs."""
    seen, tests = set(history.slides), {slide for fold in folds.folds for slide in fold.test}
    if leaked := sorted(slide for slide in tests if tiles.slides[slide].content in seen):
        raise UserError(
            f"The encoder {model} was trained on {len(leaked)} of this study's test slides:\n"
            f"{listing(leaked)}\nIts results would be optimistic. Test on other slides, or name "
            f"{history.model} and train it again."
        )
    own = history.augment
    if own and (set(own.negated), own.fill) != (set(augment.negated), augment.fill):
        raise UserError(
            f"The encoder {model} was made consistent under other operations. Set "
            f"augment.negated=[{','.join(own.negated)}] and augment.fill={own.fill}."
        )
