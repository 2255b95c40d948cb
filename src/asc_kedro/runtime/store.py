"""The content-addressed store: given a recipe, return the stored result or compute it."""

import json
import platform
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock

from asc_kedro.runtime import usage
from asc_kedro.runtime.digests import digest, file_digest, remembered_digest
from asc_kedro.runtime.records import FORMAT, Record, StoredPath

INVENTORY = "entry.json"
UNFINISHED, WORKERS, DIGESTS = "unfinished", "workers", "digests"
DAMAGED = (FileNotFoundError, ValueError, KeyError, TypeError)

_uses: ContextVar[dict[str, str] | None] = ContextVar("uses", default=None)
"""The entries that the running job has fetched, with their hashes."""


class Entry(Record):
    """A stored result: its folder, and the hash of what the folder holds."""

    folder: StoredPath
    digest: str

    def checksums(self) -> dict[str, str]:
        return _checksums(_inventory(self.folder))


@dataclass(frozen=True)
class Job:
    """A recipe, and the function that writes its result into a folder.

    `inputs` holds every parameter and input hash that affects the result. Raise `revision` when
    a change to the code does. A `resumable` function finds what it had written before a kill.
    """

    stage: str
    revision: int
    inputs: Mapping[str, object]
    compute: Callable[[Path], None]
    resumable: bool = False

    @cached_property
    def key(self) -> str:
        return digest([self.stage, self.revision, self.inputs])

    @property
    def name(self) -> str:
        return f"{self.stage}/{self.key}"


@dataclass(frozen=True)
class Store:
    root: Path

    def find(self, job: Job) -> Entry | None:
        """Return the job's result, unless it or an entry that it uses is absent or damaged."""
        usage.note(self.root, job.name)
        content = self._content(job.name)
        return Entry(folder=self.root / job.name, digest=content) if content else None

    def fetch(self, job: Job) -> Entry:
        """Return the job's result, computing it first if need be. A failure is never stored."""
        if not (entry := self.find(job)):
            (self.root / UNFINISHED).mkdir(parents=True, exist_ok=True)
            with FileLock(self.root / UNFINISHED / f"{job.key}.lock"):
                entry = self.find(job) or self._compute(job)
        if (uses := _uses.get()) is not None:
            uses[job.name] = entry.digest
        return entry

    def digest_of(self, files: list[Path]) -> str:
        """Hash input files by their whole content."""
        return remembered_digest(files, self.root / DIGESTS)

    def uses(self, name: str) -> set[str]:
        """Name the entries that one was made with."""
        with suppress(*DAMAGED):
            return set(_inventory(self.root / name)["uses"])
        return set()

    def is_sound(self, folder: Path) -> bool:
        """Check an entry by reading all of it. `find` trusts a file's size and time."""
        with suppress(*DAMAGED):
            checksums = _checksums(_inventory(folder))
            return all(file_digest(folder / name) == own for name, own in checksums.items())
        return False

    def discard(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        (self.root / UNFINISHED / f"{folder.name}.lock").unlink(missing_ok=True)

    @property
    def tidying(self) -> FileLock:
        """The lock that is held while entries are deleted."""
        return FileLock(self.root / "tidying.lock")

    def _content(self, name: str) -> str | None:
        with suppress(*DAMAGED):
            inventory = _inventory(folder := self.root / name)
            files, uses = inventory["files"].items(), inventory["uses"].items()
            if all(_unchanged(folder / file, **facts) for file, facts in files) and all(
                self._content(used) == content for used, content in uses
            ):
                return digest(_checksums(inventory))
        return None

    def _compute(self, job: Job) -> Entry:
        # Some network file systems lock within a node only, so nodes do not share a workplace.
        place = job.key if job.resumable else f"{job.key}.{platform.node()}"
        work, folder = self.root / UNFINISHED / place, self.root / job.name
        try:
            if not job.resumable:
                shutil.rmtree(work, ignore_errors=True)
            _fill(work, job)
            if not self.find(job):
                folder.parent.mkdir(exist_ok=True)
                shutil.rmtree(folder, ignore_errors=True)
                work.rename(folder)
        finally:
            if not job.resumable:
                shutil.rmtree(work, ignore_errors=True)
        entry = self.find(job)
        assert entry is not None
        return entry


def _fill(work: Path, job: Job) -> None:
    work.mkdir(exist_ok=True)
    uses: dict[str, str] = {}
    outer = _uses.set(uses)
    try:
        job.compute(work)
    finally:
        _uses.reset(outer)
    for leftover in [*work.glob(".*"), work / INVENTORY]:
        leftover.unlink(missing_ok=True)
    files = {file.name: _facts(file) for file in sorted(work.iterdir())}
    (work / INVENTORY).write_text(json.dumps({"format": FORMAT, "files": files, "uses": uses}))


def _inventory(folder: Path) -> Any:
    return json.loads((folder / INVENTORY).read_bytes())


def _checksums(inventory: Any) -> dict[str, str]:
    return {name: facts["sha256"] for name, facts in inventory["files"].items()}


def _facts(file: Path) -> dict[str, object]:
    stat = file.stat()
    return {"size": stat.st_size, "time": stat.st_mtime_ns, "sha256": file_digest(file)}


def _unchanged(file: Path, size: int, time: int, sha256: str) -> bool:
    stat = file.stat()
    return stat.st_size == size and (stat.st_mtime_ns == time or file_digest(file) == sha256)
