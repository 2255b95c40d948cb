"""Finding each slide's file."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from asc_kedro.runtime.files import PUBLISHED, WRITTEN, file_name, listed
from asc_kedro.runtime.store import INVENTORY
from asc_kedro.slides.formats import (
    FEATURE_SUFFIXES,
    IMAGE_SUFFIXES,
    SLIDE_SUFFIXES,
    UNREAD_SUFFIXES,
    is_dicom,
)

RESULT_LAYERS = {"07_model_output", "08_reporting"}
SIDECAR_SUFFIXES = (".xml", ".json", ".geojson", ".ndpa", ".qpdata", ".txt", ".csv", ".md5", ".pdf")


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


class Listing(NamedTuple):
    """A folder's slides, images and feature files, as their extensions tell, and its other files."""

    folder: Path
    known: list[Path]
    others: list[Path]


def walk(folder: Path) -> Iterator[Listing]:
    """List each folder, passing over hidden files and our own results."""
    written: set[Path] = set()
    for name, folders, files in os.walk(folder, followlinks=True):
        parent = Path(name)
        written |= {parent / result for result in listed(parent, WRITTEN)}
        if PUBLISHED in files or (INVENTORY in files and parent != folder):
            folders.clear()
            continue
        stores = [child for child in folders if child.lower().endswith(UNREAD_SUFFIXES)]
        sidecars = {stem(file) for file in files if file.lower().endswith(".mrxs")}
        closed = {*sidecars, *stores, *RESULT_LAYERS}
        folders[:] = sorted(child for child in folders if child[0] != "." and child not in closed)
        listing = Listing(parent, [], [])
        for file in sorted(files + stores):
            if file[0] != "." and (path := parent / file) not in written:
                is_known = stem(file) != file and not file.lower().endswith(UNREAD_SUFFIXES)
                (listing.known if is_known else listing.others).append(path)
        yield listing


def dicom_series(listings: Iterable[Listing]) -> dict[str, list[Path]]:
    """Group the DICOM slides' files by Series Instance UID, each series' finest level first."""
    from asc_kedro.slides.dicom import group_series

    files = (file for listing in listings for file in listing.known + listing.others)
    return group_series(filter(is_dicom, files))


class FileIndex:
    """The slides, feature files and tile folders below a folder, by name with and without the extension.

    A DICOM slide also goes by its Series Instance UID, and by the name of a folder that it is in.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()

    def find(self, slide_id: str) -> list[Path]:
        name = _normal(slide_id)
        found = self._files.get(name) or self._files.get(stem(name)) or self._dicom.get(name, [])
        # A file comes before a folder of its name, which then holds tiles cut from it.
        return [path for path in found if not path.is_dir()] or found

    def guess(self, slide_id: str) -> Path:
        """Name the file by which a slide that was not found should fail, in a format that is not read."""
        return self._others.get(_normal(slide_id)) or self.folder / file_name(slide_id)

    @cached_property
    def _listings(self) -> list[Listing]:
        return list(walk(self.folder))

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for parent, files, _ in self._listings:
            if any(file.suffix.lower() in IMAGE_SUFFIXES for file in files):
                found[_normal(parent.name)].append(parent)
            for file in files:
                found[_normal(file.name)].append(file)
                found[stem(_normal(file.name))].append(file)
        return dict(found)

    @cached_property
    def _dicom(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for series, files in dicom_series(self._listings).items():
            folders = (parent for parent in files[0].parents if parent.is_relative_to(self.folder))
            for name in {series, *(path.name for path in (*files, *folders))}:
                found[_normal(name)].append(files[0])
        return dict(found)

    @cached_property
    def _others(self) -> dict[str, Path]:
        files = (file for listing in self._listings for file in listing.others)
        return {
            _normal(name): file
            for file in files
            if file.suffix.lower() not in SIDECAR_SUFFIXES
            for name in (file.name, file.stem, stem(file.name))
        }


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", name)
