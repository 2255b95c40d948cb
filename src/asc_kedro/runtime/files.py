"""Writing files so that a kill never leaves half of one."""

import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

Files = dict[str, bytes | Path]
"""A folder's content by relative path: bytes, or a file that holds them."""

PUBLISHED, WRITTEN = ".published", ".written"
"""List our files in a folder that is swapped whole, and in one that is only written into."""


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def file_name(text: str) -> str:
    """Reduce a user's text to one harmless path component."""
    return re.sub(r"[^\w.+-]+", "_", text).strip("._")[:100] or "_"


def write_files(files: Files, folder: Path) -> None:
    """Write a folder. Weights are hard-linked where they can be, so that a copy costs no space."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            path.write_bytes(content)
            continue
        if content.suffix == ".safetensors":
            with suppress(OSError):
                path.hardlink_to(content)
        if not path.exists():
            shutil.copyfile(content, path)


def files_in(folder: Path) -> Files:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_symlink() or path.is_file())
    return {path.relative_to(folder).as_posix(): path for path in paths}


def listed(folder: Path, listing: str) -> set[str]:
    """Read the names in a list, one a line. A tab ends a name."""
    path = folder / listing
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return {line.partition("\t")[0] for line in lines}
