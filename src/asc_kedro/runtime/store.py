"""The content-addressed store: given a recipe, return the stored result or compute it."""

import json
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from asc_kedro.runtime.digests import digest, file_digest, remembered_digest
from asc_kedro.runtime.records import FORMAT, Record, StoredPath

INVENTORY = "entry.json"


class Entry(Record):
    """A stored result: its folder, and the hash of what the folder holds."""

    folder: StoredPath
    digest: str

    def checksums(self) -> dict[str, str]:
        files = json.loads((self.folder / INVENTORY).read_bytes())["files"]
        return {name: facts["sha256"] for name, facts in files.items()}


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


@dataclass(frozen=True)
class Store:
    root: Path

    def find(self, job: Job) -> Entry | None:
        """Return the job's stored result, unless it is absent or damaged."""
        folder = self.root / job.stage / job.key
        try:
            files = json.loads((folder / INVENTORY).read_bytes())["files"]
            intact = all(_unchanged(folder / name, **facts) for name, facts in files.items())
        except (FileNotFoundError, ValueError, KeyError):
            return None
        content = digest({name: facts["sha256"] for name, facts in files.items()})
        return Entry(folder=folder, digest=content) if intact else None

    def fetch(self, job: Job) -> Entry:
        """Return the job's result, computing it first if need be. A failure is never stored."""
        if entry := self.find(job):
            return entry
        work = self.root / "unfinished" / job.key
        work.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(work.with_suffix(".lock")):
            if not self.find(job):
                self._compute(job, work)
        entry = self.find(job)
        assert entry is not None
        return entry

    def digest_of(self, files: list[Path]) -> str:
        """Hash input files by their whole content."""
        return remembered_digest(files, self.root / "digests")

    def _compute(self, job: Job, work: Path) -> None:
        if not job.resumable:
            shutil.rmtree(work, ignore_errors=True)
        work.mkdir(exist_ok=True)
        job.compute(work)
        for leftover in [*work.glob(".*.part"), work / INVENTORY]:
            leftover.unlink(missing_ok=True)
        files = {file.name: _facts(file) for file in sorted(work.iterdir())}
        (work / INVENTORY).write_text(json.dumps({"format": FORMAT, "files": files}))
        folder = self.root / job.stage / job.key
        folder.parent.mkdir(exist_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        work.rename(folder)


def _facts(file: Path) -> dict[str, object]:
    stat = file.stat()
    return {"size": stat.st_size, "time": stat.st_mtime_ns, "sha256": file_digest(file)}


def _unchanged(file: Path, size: int, time: int, sha256: str) -> bool:
    stat = file.stat()
    return stat.st_size == size and (stat.st_mtime_ns == time or file_digest(file) == sha256)
