"""The list, in a folder of results, of the files that we wrote there and of their checksums."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from asc_kedro.runtime.digests import LENGTH, file_digest
from asc_kedro.runtime.files import atomic

WRITING_SECONDS = 5


class Ledger:
    """Each line of the file is a name, a tab and a checksum."""

    def __init__(self, path: Path) -> None:
        self.path, self.folder = path, path.parent
        lines = path.read_text(encoding="utf-8").splitlines() if path.is_file() else []
        parts = (line.partition("\t") for line in lines)
        self.entries = {(name, known or self._adopted(name)) for name, _, known in parts}
        self._names = {name for name, _ in self.entries}

    def is_intact(self, name: str) -> bool:
        """Tell whether we wrote this file, and nobody has changed it."""
        file = self.folder / name
        if name not in self._names or file.is_symlink() or not file.is_file():
            return False
        # Weights that are a hard link live on in the store, and are damaged whenever it is.
        linked = file.suffix == ".safetensors" and file.stat().st_nlink > 1
        return linked or (name, checksum(file)) in self.entries

    def intact(self, endings: str | tuple[str, ...] = "") -> set[tuple[str, str]]:
        """Give the entries of the intact files, or of those with these endings."""
        return {e for e in self.entries if e[0].endswith(endings) and self.is_intact(e[0])}

    def write(self, entries: Iterable[tuple[str, str]]) -> None:
        with atomic(self.path) as scratch:
            scratch.write_bytes(ledger_text(entries))

    def _adopted(self, name: str) -> str:
        """Release 0.2.0 listed only names. A file that is younger than its list has changed."""
        file = self.folder / name
        written = self.path.stat().st_mtime + WRITING_SECONDS
        return checksum(file) if file.is_file() and file.stat().st_mtime <= written else "changed"


def ledger_text(entries: Iterable[tuple[str, str]]) -> bytes:
    return "".join(f"{name}\t{known}\n" for name, known in sorted(entries)).encode()


def checksum(content: bytes | Path) -> str:
    if isinstance(content, Path):
        return file_digest(content)
    return hashlib.sha256(content).hexdigest()[:LENGTH]
