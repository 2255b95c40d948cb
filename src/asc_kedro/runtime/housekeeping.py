"""Showing what the store holds, and freeing what no kept study needs."""

import re
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.locks import BusyError, locked
from asc_kedro.runtime.store import DIGESTS, INVENTORY, WORKERS, Store
from asc_kedro.runtime.usage import EARLIER, STUDIES, Usage

KEY = re.compile(r"[0-9a-f]{32}(\..*)?")
NEEDS = CURRENT_RUNS, EARLIER_RUNS, NOBODY = "current runs", "earlier runs", "no study"


@dataclass(frozen=True)
class Holding:
    """A folder of the store, and which of `NEEDS` it serves."""

    path: Path
    size: int
    need: str


def is_kept(usage: Usage) -> bool:
    """A study is kept until its reporting folder is deleted.

    Where the whole project is out of sight, it may only be moved or unmounted.
    """
    folder = usage.reporting
    try:
        names = {path.name for path in folder.parent.iterdir()}
    except OSError:
        return True
    return bool(names & {folder.name, f".{folder.name}.old"})


def require_store(store: Store) -> None:
    if not (store.root / STUDIES).is_dir():
        raise UserError(f"{store.root} is not the store of any study. Name one with --store.")


def holdings(store: Store) -> list[Holding]:
    needs: dict[str, str] = {}
    for usage in filter(is_kept, Usage.all_in(store.root)):
        needs = dict.fromkeys(_keys(store, usage.earlier), EARLIER_RUNS) | needs
        needs |= dict.fromkeys(_keys(store, usage.current), CURRENT_RUNS)
    stages = [
        path for path in store.root.glob("*/") if path.name not in (STUDIES, DIGESTS, WORKERS)
    ]
    paths = [path for stage in stages for path in stage.glob("*/") if KEY.fullmatch(path.name)]
    paths += store.root.glob(f"{WORKERS}/*/")
    return [Holding(path, _size(path), needs.get(path.name, NOBODY)) for path in sorted(paths)]


def summary(store: Store) -> list[list[str]]:
    """Tabulate each stage's size by who needs it."""
    sizes = Counter[tuple[str, str]]()
    for holding in holdings(store):
        sizes[holding.path.parent.name, holding.need] += holding.size
        sizes["all", holding.need] += holding.size
    stages = [*sorted({stage for stage, _ in sizes} - {"all"}), "all"]
    rows = [[stage, *(readable(sizes[stage, need]) for need in NEEDS)] for stage in stages]
    return [["Needed by", *NEEDS], *rows]


def free(store: Store, earlier: bool) -> int:
    """Delete what no kept study needs, or only its `earlier` runs did. Return the bytes freed."""
    with _idle(store):
        unneeded = (NOBODY, EARLIER_RUNS) if earlier else (NOBODY,)
        freed = sum(
            each.size
            for each in holdings(store)
            if each.need in unneeded and _discard(store, each.path)
        )
        for usage in Usage.all_in(store.root):
            if not is_kept(usage):
                shutil.rmtree(usage.folder, ignore_errors=True)
            elif earlier:
                (usage.folder / EARLIER).unlink(missing_ok=True)
    return freed


def verify(store: Store) -> list[Path]:
    """Hash every stored file again, and discard the entries that have changed."""
    with _idle(store):
        entries = [each.path for each in holdings(store) if (each.path / INVENTORY).exists()]
        return [path for path in entries if not store.is_sound(path) and _discard(store, path)]


def readable(size: int) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:.1f} MiB"


@contextmanager
def _idle(store: Store) -> Iterator[None]:
    with ExitStack() as locks:
        locks.enter_context(locked(store.tidying))
        for usage in Usage.all_in(store.root):
            refusal = (
                f"The study {usage.reporting} is running. Nothing was deleted; try again after it."
            )
            locks.enter_context(locked(usage.running, refusal=refusal))
        yield


def _discard(store: Store, folder: Path) -> bool:
    """Delete a folder, unless a notebook, or a worker that outlived its driver, is writing it."""
    lock = store.lock_of(folder.name.partition(".")[0])
    try:
        with locked(lock, refusal=f"{folder} is being written."):
            store.discard(folder)
            lock.unlink()
    except BusyError:
        return False
    return True


def _keys(store: Store, entries: set[str]) -> set[str]:
    """List the keys of entries, and of all that they were made with."""
    found, left = set[str](), set(entries)
    while left:
        found.add(entry := left.pop())
        left |= store.uses(entry) - found
    return {entry.rpartition("/")[2] for entry in found}


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
