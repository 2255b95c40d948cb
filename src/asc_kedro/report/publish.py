"""Publishing a study's reporting folder whole, without losing what users keep in it."""

import shutil
from pathlib import Path

from asc_kedro.runtime.files import Files, atomic, files_in, write_files

LISTING = ".published"


def publish(files: Files, folder: Path) -> None:
    """Swap in a new folder. Files that no earlier publication wrote are carried over."""
    recover(folder)
    new, old = _beside(folder, "new"), _beside(folder, "old")
    shutil.rmtree(new, ignore_errors=True)
    write_files({**files, LISTING: "\n".join(files).encode()}, new)
    if folder.exists():
        folder.rename(old)
    new.rename(folder)
    recover(folder)


def publish_file(content: bytes, path: Path) -> None:
    """Replace one file of the folder, for a run that stops short of the report."""
    recover(path.parent)
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def recover(folder: Path) -> None:
    """Finish a swap, also one that a kill cut short."""
    old = _beside(folder, "old")
    if not old.exists():
        return
    if not folder.exists():
        old.rename(folder)
        return
    listing = old / LISTING
    ours = listing.read_text(encoding="utf-8").splitlines() if listing.exists() else []
    for name in set(files_in(old)) - set(ours):
        if not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (old / name).rename(folder / name)
    gone = _beside(folder, "gone")
    shutil.rmtree(gone, ignore_errors=True)
    shutil.rmtree(old.rename(gone))


def _beside(folder: Path, state: str) -> Path:
    return folder.with_name(f".{folder.name}.{state}")
