"""Publishing results without losing a file that is the user's, or that the user has changed."""

import os
import shutil
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

from asc_kedro.runtime.errors import UserError, listing
from asc_kedro.runtime.files import PUBLISHED, WRITTEN, Files, atomic, files_in, listed, write_files
from asc_kedro.runtime.ledger import Ledger, checksum, ledger_text
from asc_kedro.runtime.progress import say

EARLIER = "earlier"
SUMMARIES = (".html", ".csv", ".svg")
"""Files that speak of one call's slides as a whole, as a heatmap does not."""


def publish(files: Files, folder: Path) -> None:
    """Swap in a new folder. All but the unchanged files of the last publication are carried over."""
    recover(folder)
    ledger = Ledger(folder / PUBLISHED)
    _refuse_taken(ledger, files)
    new, old = _beside(folder, "new"), _beside(folder, "old")
    shutil.rmtree(new, ignore_errors=True)
    checksums = {name: checksum(content) for name, content in files.items()}
    write_files({**files, PUBLISHED: ledger_text(checksums.items())}, new)
    if folder.exists():
        # `recover` deletes what the old folder lists.
        ledger.write(ledger.intact())
        folder.rename(old)
    new.rename(folder)
    recover(folder)


def publish_file(content: bytes, path: Path, lasting: bool = False) -> None:
    """Replace one file of a study's folder. Unless it is `lasting`, it goes with the next report."""
    recover(path.parent)
    ledger = Ledger(path.with_name(WRITTEN if lasting else PUBLISHED))
    _refuse_taken(ledger, {path.name: content})
    _write({path.name: content}, ledger)


def publish_into(files: Files, folder: Path) -> None:
    """Write into a folder that the user chose. An earlier call's tables and report move aside.

    Beside the new tables they would mislead, and they may be all that there is of a validation.
    """
    check_output(folder)
    ledger = Ledger(folder / WRITTEN)
    _refuse_taken(ledger, files)
    summaries = dict(ledger.intact(SUMMARIES))
    if any(
        name not in files or (name.endswith(".csv") and checksum(files[name]) != old)
        for name, old in summaries.items()
    ):
        places = (folder / EARLIER / str(number) for number in count(1))
        aside = next(place for place in places if not place.exists())
        for name in summaries:
            (aside / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).rename(aside / name)
        say(f"The earlier results in this folder are now in {aside}")
    _write(files, ledger)


def check_output(folder: Path, names: Iterable[str] = ()) -> None:
    """Refuse, before any work, a folder that `publish_into` could not write these files into."""
    if (folder / PUBLISHED).exists():
        raise UserError(f"{folder} holds a study or a model. Choose another output folder.")
    _refuse_taken(Ledger(folder / WRITTEN), dict.fromkeys(names))


def check_study(folder: Path, names: Iterable[str]) -> None:
    """Refuse, before any work, a folder in which `publish` could not replace these files."""
    _refuse_taken(Ledger(folder / PUBLISHED), dict.fromkeys(names))


def recover(folder: Path) -> None:
    """Finish a swap, also one that a kill cut short."""
    old = _beside(folder, "old")
    if not old.exists():
        return
    if not folder.exists():
        old.rename(folder)
        return
    for name in files_in(old).keys() - listed(old, PUBLISHED) - {PUBLISHED}:
        place = folder / name
        # The same file is in both if the user's copy equalled ours, or appeared during the swap.
        if place.exists() and checksum(place) != checksum(old / name):
            place = place.with_stem(f"{place.stem}.kept")
        place.parent.mkdir(parents=True, exist_ok=True)
        (old / name).replace(place)
    gone = _beside(folder, "gone")
    shutil.rmtree(gone, ignore_errors=True)
    shutil.rmtree(old.rename(gone))


def _refuse_taken(ledger: Ledger, files: Mapping[str, bytes | Path | None]) -> None:
    """A file may be replaced if it is ours and unchanged, or if it already has the new content."""
    folder = ledger.folder
    folders = {folder, *folder.parents, *((folder / name).parent for name in files)}
    if blocking := [path for path in folders if os.path.lexists(path) and not path.is_dir()]:
        raise UserError(f"{blocking[0]} is a file, but results need a folder of that name.")
    taken = [
        str(path)
        for name, content in files.items()
        if os.path.lexists(path := folder / name)
        and not ledger.is_intact(name)
        and not (content is not None and path.is_file() and checksum(path) == checksum(content))
    ]
    if taken:
        raise UserError(
            "Results would replace these files, each of which is not an earlier result, or has "
            f"changed since:\n{listing(taken)}\nMove or rename them, and run again. Finished work "
            "is kept."
        )


def _write(files: Files, ledger: Ledger) -> None:
    """While files are replaced the ledger has both checksums, so that a kill disowns none."""
    written = {(name, checksum(content)) for name, content in files.items()}
    earlier = {entry for entry in ledger.entries if (ledger.folder / entry[0]).exists()}
    ledger.write(earlier | written)
    for name, content in files.items():
        with atomic(ledger.folder / name) as scratch:
            scratch.write_bytes(content if isinstance(content, bytes) else content.read_bytes())
    ledger.write({entry for entry in earlier if entry[0] not in files} | written)


def _beside(folder: Path, state: str) -> Path:
    return folder.with_name(f".{folder.name}.{state}")
