"""Publishing a study's reporting folder whole, without losing what users keep in it."""

import shutil
from pathlib import Path

from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.files import PUBLISHED, WRITTEN, Files, atomic, files_in, listed, write_files


def publish(files: Files, folder: Path) -> None:
    """Swap in a new folder. Files that no earlier publication wrote are carried over."""
    recover(folder)
    new, old = _beside(folder, "new"), _beside(folder, "old")
    shutil.rmtree(new, ignore_errors=True)
    write_files({**files, PUBLISHED: "\n".join(files).encode()}, new)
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
    """Write into a folder that the user chose. Only files that an earlier call wrote are replaced.

    Of those, only an outdated report is removed: other slides' heatmaps stay.
    """
    ours = listed(folder, WRITTEN)
    if (folder / PUBLISHED).exists():
        raise UserError(f"{folder} holds a study or a model. Choose another output folder.")
    if taken := [name for name in files if name not in ours and (folder / name).exists()]:
        raise UserError(
            f"{folder / taken[0]} exists, and is not an earlier result. Choose another output folder."
        )
    publish_file("\n".join(sorted({*ours, *files})).encode(), folder / WRITTEN)
    for name, content in files.items():
        with atomic(folder / name) as scratch:
            scratch.write_bytes(content if isinstance(content, bytes) else content.read_bytes())
    for name in ours - files.keys():
        if name.endswith((".html", ".csv", ".svg")):
            (folder / name).unlink(missing_ok=True)


def recover(folder: Path) -> None:
    """Finish a swap, also one that a kill cut short."""
    old = _beside(folder, "old")
    if not old.exists():
        return
    if not folder.exists():
        old.rename(folder)
        return
    for name in files_in(old).keys() - listed(old, PUBLISHED):
        if not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (old / name).rename(folder / name)
    gone = _beside(folder, "gone")
    shutil.rmtree(gone, ignore_errors=True)
    shutil.rmtree(old.rename(gone))


def _beside(folder: Path, state: str) -> Path:
    return folder.with_name(f".{folder.name}.{state}")
