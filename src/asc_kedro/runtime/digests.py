"""Hashes of values and of files' whole content."""

import hashlib
import json
from pathlib import Path

from pydantic_core import to_jsonable_python

from asc_kedro.runtime.files import atomic

LENGTH = 32


def digest(value: object) -> str:
    """Hash anything that JSON or pydantic can express, whatever the order of its keys."""
    text = json.dumps(value, sort_keys=True, default=to_jsonable_python)
    return hashlib.sha256(text.encode()).hexdigest()[:LENGTH]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:LENGTH]


def remembered_digest(files: list[Path], memory: Path) -> str:
    """Hash files together, reading them again only if a path, a size or a time has changed."""
    stats = [(str(file.resolve()), file.stat()) for file in files]
    # Copying with preserved times keeps the modification time, but never the change time.
    note = memory / digest([(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats])
    if note.exists() and len(known := note.read_text()) == LENGTH:
        return known
    result = digest([file_digest(file) for file in files])
    with atomic(note) as scratch:
        scratch.write_text(result)
    return result
