"""Publishing a study's reporting folder whole, without losing what users keep in it."""

import shutil
from pathlib import Path

from asc_kedro.runtime.errors import UserError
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


def publish_into(files: Files, folder: Path) -> None:
    """Write into a folder that the user chose. Only an earlier publication's files are replaced."""
    ours = _listed(folder)
    if taken := [name for name in files if name not in ours and (folder / name).exists()]:
        raise UserError(
            f"{folder / taken[0]} exists, and is not an earlier result. Choose another output folder."
        )
    publish_file("\n".join({*ours, *files}).encode(), folder / LISTING)
    for name, content in files.items():
        with atomic(folder / name) as scratch:
            scratch.write_bytes(content if isinstance(content, bytes) else content.read_bytes())
    for name in ours - files.keys():
        (folder / name).unlink(missing_ok=True)
    publish_file("\n".join(files).encode(), folder / LISTING)


def recover(folder: Path) -> None:
    """Finish a swap, also one that a kill cut short."""
    old = _beside(folder, "old")
    if not old.exists():
        return
    if not folder.exists():
        old.rename(folder)
        return
    for name in files_in(old).keys() - _listed(old):
        if not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (old / name).rename(folder / name)
    gone = _beside(folder, "gone")
    shutil.rmtree(gone, ignore_errors=True)
    shutil.rmtree(old.rename(gone))


def _listed(folder: Path) -> set[str]:
    listing = folder / LISTING
    return set(listing.read_text(encoding="utf-8").splitlines()) if listing.exists() else set()


def _beside(folder: Path, state: str) -> Path:
    return folder.with_name(f".{folder.name}.{state}")
