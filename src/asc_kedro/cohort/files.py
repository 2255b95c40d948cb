"""Finding each slide's file."""

import os
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from asc_kedro.slides.formats import FEATURE_SUFFIXES, IMAGE_SUFFIXES, SLIDE_SUFFIXES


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


class FileIndex:
    """The slides, feature files and tile folders below a folder, by name with and without the extension."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()

    def find(self, slide_id: str) -> list[Path]:
        name = unicodedata.normalize("NFC", slide_id)
        found = self._files.get(name) or self._files.get(stem(name), [])
        # A folder beside a file of its name holds that file's sidecars.
        return [path for path in found if not path.is_dir()] or found

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for parent, folders, files in os.walk(self.folder, followlinks=True):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            if any(file.lower().endswith(IMAGE_SUFFIXES) for file in files):
                found[unicodedata.normalize("NFC", Path(parent).name)].append(Path(parent))
            for file in sorted(files):
                name = unicodedata.normalize("NFC", file)
                if stem(name) != name and not name.startswith("."):
                    found[name].append(Path(parent, file))
                    found[stem(name)].append(Path(parent, file))
        return dict(found)
