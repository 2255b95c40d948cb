"""Finding each slide's file."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from asc_kedro.runtime.files import PUBLISHED, WRITTEN, listed
from asc_kedro.runtime.store import INVENTORY
from asc_kedro.slides.formats import FEATURE_SUFFIXES, IMAGE_SUFFIXES, SLIDE_SUFFIXES

RESULT_LAYERS = {"07_model_output", "08_reporting"}


def stem(name: str) -> str:
    """Drop a known extension only: ids such as TCGA's have dots of their own."""
    suffix = next(
        (suffix for suffix in SLIDE_SUFFIXES + FEATURE_SUFFIXES if name.lower().endswith(suffix)),
        "",
    )
    return name[: len(name) - len(suffix)]


def beside(table: Path, cell: str) -> Path:
    """Resolve a path typed in the table, on any operating system."""
    return table.absolute().parent / Path(cell.replace("\\", "/")).expanduser()


def walk(folder: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Yield each folder with its slides, images and feature files, passing over our own results."""
    written: set[Path] = set()
    for name, folders, files in os.walk(folder, followlinks=True):
        parent = Path(name)
        written |= {parent / own for own in listed(parent, WRITTEN)}
        if PUBLISHED in files or (INVENTORY in files and parent != folder):
            folders.clear()
            continue
        sidecars = {stem(file) for file in files if file.lower().endswith(".mrxs")}
        folders[:] = sorted(
            own for own in folders if own[0] != "." and own not in sidecars | RESULT_LAYERS
        )
        known = (parent / file for file in sorted(files) if stem(file) != file and file[0] != ".")
        yield parent, [file for file in known if file not in written]


class FileIndex:
    """The slides, feature files and tile folders below a folder, by name with and without the extension."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()

    def find(self, slide_id: str) -> list[Path]:
        name = unicodedata.normalize("NFC", slide_id)
        found = self._files.get(name) or self._files.get(stem(name), [])
        # A file comes before a folder of its name, which then holds tiles cut from it.
        return [path for path in found if not path.is_dir()] or found

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for parent, files in walk(self.folder):
            if any(file.suffix.lower() in IMAGE_SUFFIXES for file in files):
                found[unicodedata.normalize("NFC", parent.name)].append(parent)
            for file in files:
                name = unicodedata.normalize("NFC", file.name)
                found[name].append(file)
                found[stem(name)].append(file)
        return dict(found)
