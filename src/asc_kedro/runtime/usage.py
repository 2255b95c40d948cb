"""The store's register of which entries each study has asked for."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from asc_kedro.runtime.digests import digest
from asc_kedro.runtime.files import atomic, listed
from asc_kedro.runtime.locks import locked

STUDIES = "studies"
OWNER, CURRENT, EARLIER = "owner.txt", "current.txt", "earlier.txt"

_open: dict[Path, tuple[TextIO, set[str]]] = {}


@dataclass(frozen=True)
class Usage:
    """`current` is what the study's last whole run, and any run since, asked for."""

    store: Path
    name: str

    @classmethod
    def of(cls, store: Path, project: Path, reporting: Path) -> "Usage":
        # A store within the project moves with it. One that is only linked there does not.
        inside = store.resolve().is_relative_to(project.resolve())
        owner = os.path.relpath(reporting.resolve(), store.resolve()) if inside else str(reporting)
        usage = cls(store, digest(owner))
        with atomic(usage.folder / OWNER) as scratch:
            scratch.write_text(owner, encoding="utf-8")
        return usage

    @classmethod
    def all_in(cls, store: Path) -> list["Usage"]:
        return [cls(store, path.parent.name) for path in sorted(store.glob(f"{STUDIES}/*/{OWNER}"))]

    @property
    def folder(self) -> Path:
        return self.store / STUDIES / self.name

    @property
    def reporting(self) -> Path:
        owner = (self.folder / OWNER).read_text(encoding="utf-8")
        return Path(os.path.normpath(self.store.resolve() / owner))

    @property
    def current(self) -> set[str]:
        return listed(self.folder, CURRENT)

    @property
    def earlier(self) -> set[str]:
        return listed(self.folder, EARLIER)

    @property
    def running(self) -> Path:
        """The lock that the study holds while it runs."""
        return self.folder / "running.lock"

    @contextmanager
    def recording(self) -> Iterator[set[str]]:
        """Write entries down as they are asked for, so that a killed run's are known too."""
        asked = set[str]()
        with locked(self.running), (self.folder / CURRENT).open("a", buffering=1) as file:
            _open[self.store] = file, asked
            try:
                yield asked
            finally:
                del _open[self.store]

    def renew(self, asked: set[str]) -> None:
        """Make what a whole run asked for current, and all else earlier."""
        for name, entries in ((EARLIER, (self.earlier | self.current) - asked), (CURRENT, asked)):
            with atomic(self.folder / name) as scratch:
                scratch.write_text("".join(f"{entry}\n" for entry in sorted(entries)))


def note(store: Path, entry: str) -> None:
    """Put an entry down to the study that this process is running, if any."""
    if store in _open and entry not in _open[store][1]:
        file, asked = _open[store]
        file.write(f"{entry}\n")
        asked.add(entry)
