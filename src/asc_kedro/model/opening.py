"""Checking a model's folder, and copying it into the store."""

import shutil
from collections import defaultdict
from functools import partial
from pathlib import Path

from asc_kedro.model.records import CARD, ModelCard
from asc_kedro.runtime.digests import file_digest
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.store import Entry, Job, Store


def read_card(folder: Path) -> ModelCard:
    if not (folder / CARD).is_file():
        raise UserError(f"{folder} is not a model: it has no {CARD}. Name a study's model folder.")
    try:
        return ModelCard.read(folder / CARD)
    except (ValueError, KeyError) as error:
        raise UserError(f"{folder / CARD} is damaged. Copy the model again.") from error


def store_copies(folder: Path, card: ModelCard, store: Store) -> dict[str, Entry]:
    """Give each of the model's folders an entry, by its name. The top one is named ""."""
    parts: dict[str, dict[str, str]] = defaultdict(dict)
    for path, checksum in card.checksums.items():
        part, _, name = path.rpartition("/")
        parts[part][name] = checksum
    return {
        part: store.fetch(Job("copies", 1, files, partial(_copy, folder / part, files)))
        for part, files in parts.items()
    }


def _copy(source: Path, checksums: dict[str, str], folder: Path) -> None:
    for name, checksum in checksums.items():
        file = source / name
        if not file.is_file() or file_digest(shutil.copyfile(file, folder / name)) != checksum:
            raise UserError(f"{file} is missing or damaged. Copy the whole model folder again.")
