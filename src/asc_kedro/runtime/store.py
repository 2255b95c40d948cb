"""The content-addressed store: given a recipe, return the stored result or compute it."""

import json
import os
import platform
import shutil
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from asc_kedro.runtime import usage
from asc_kedro.runtime.digests import digest, file_digest, remembered_digest
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.locks import locked
from asc_kedro.runtime.records import FORMAT, Record, StoredPath

INVENTORY = "entry.json"
UNFINISHED, WORKERS, DIGESTS = "unfinished", "workers", "digests"
DAMAGED = (FileNotFoundError, ValueError, KeyError, TypeError)

_uses: ContextVar[dict[str, str] | None] = ContextVar("uses", default=None)
"""The entries that the running job has fetched, with their hashes."""


class Entry(Record):
    """A stored result, or a folder directly within one, and the hash of what the folder holds."""

    folder: StoredPath
    digest: str

    def checksums(self) -> dict[str, str]:
        if (self.folder / INVENTORY).exists():
            return _checksums(_inventory(self.folder))
        return _within(_checksums(_inventory(self.folder.parent)), self.folder.name)

    def within(self, name: str) -> "Entry":
        return Entry(folder=self.folder / name, digest=digest(_within(self.checksums(), name)))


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

    def find_afresh(self, job: Job) -> Entry | None:
        """Find what another machine may just have stored. Opening a folder makes NFS look again."""
        for folder in (self.root, self.root / job.stage):
            with suppress(FileNotFoundError):
                os.scandir(folder).close()
        return self.find(job)

    def fetch(self, job: Job) -> Entry:
        """Return the job's result, computing it first if need be. A failure is never stored."""
        if not (entry := self.find(job)):
            (self.root / UNFINISHED).mkdir(parents=True, exist_ok=True)
            with locked(self.lock_of(job.key)):
                entry = self.find_afresh(job) or self._compute(job)
            # Whoever still waits for this lock, or makes it anew, finds the entry. Windows refuses while they do.
            with suppress(PermissionError):
                self.lock_of(job.key).unlink(missing_ok=True)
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
        """Delete a folder, so that a kill leaves no part of it under its name."""
        shutil.rmtree(folder.rename(self.root / UNFINISHED / uuid.uuid4().hex), ignore_errors=True)

    def checkpoint_time(self, job: Job) -> int:
        """Tell when a resumable job last got further; 0 if it never has."""
        files = (self.root / UNFINISHED / job.key).glob("[!.]*") if job.resumable else ()
        return max((file.stat().st_mtime_ns for file in files), default=0)

    def lock_of(self, key: str) -> Path:
        """The lock that is held while a job is computed."""
        return self.root / UNFINISHED / f"{key}.lock"

    @property
    def tidying(self) -> Path:
        """The lock that is held while entries are deleted."""
        return self.root / "tidying.lock"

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
            folder.parent.mkdir(exist_ok=True)
            try:
                work.rename(folder)
            except OSError:
                if not folder.exists():
                    raise
                if not self.find_afresh(job):
                    self.discard(folder)
                    work.rename(folder)
        finally:
            if not job.resumable:
                shutil.rmtree(work, ignore_errors=True)
        entry = self.find_afresh(job)
        assert entry is not None
        return entry


def _fill(work: Path, job: Job) -> None:
    work.mkdir(exist_ok=True)
    (witness := work / ".begun").touch()
    uses: dict[str, str] = {}
    outer = _uses.set(uses)
    try:
        job.compute(work)
    finally:
        _uses.reset(outer)
    if not witness.exists():
        raise UserError(f"{work} was deleted while it was being written. Run again.")
    for leftover in [*work.glob(".*"), work / INVENTORY]:
        leftover.unlink(missing_ok=True)
    written = filter(Path.is_file, sorted(work.rglob("*")))
    files = {file.relative_to(work).as_posix(): _facts(file) for file in written}
    (work / INVENTORY).write_text(json.dumps({"format": FORMAT, "files": files, "uses": uses}))


def _inventory(folder: Path) -> Any:
    return json.loads((folder / INVENTORY).read_bytes())


def _checksums(inventory: Any) -> dict[str, str]:
    return {name: facts["sha256"] for name, facts in inventory["files"].items()}


def _within(checksums: dict[str, str], folder: str) -> dict[str, str]:
    inside = [name for name in checksums if name.startswith(f"{folder}/")]
    return {name.removeprefix(f"{folder}/"): checksums[name] for name in inside}


def _facts(file: Path) -> dict[str, object]:
    stat = file.stat()
    return {"size": stat.st_size, "time": stat.st_mtime_ns, "sha256": file_digest(file)}


def _unchanged(file: Path, size: int, time: int, sha256: str) -> bool:
    stat = file.stat()
    return stat.st_size == size and (stat.st_mtime_ns == time or file_digest(file) == sha256)
