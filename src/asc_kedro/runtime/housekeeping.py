"""Showing what the store holds, and freeing what no kept study needs."""

import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.store import DIGESTS, INVENTORY, UNFINISHED, WORKERS, Store
from asc_kedro.runtime.usage import EARLIER, STUDIES, Usage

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
    paths = [path.parent for path in store.root.glob(f"*/*/{INVENTORY}")]
    paths = [path for path in paths if path.parent.name not in (UNFINISHED, STUDIES, DIGESTS)]
    paths += [path for name in (UNFINISHED, WORKERS) for path in store.root.glob(f"{name}/*/")]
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
        doomed = [
            holding
            for holding in holdings(store)
            if holding.need == NOBODY or (earlier and holding.need == EARLIER_RUNS)
        ]
        for holding in doomed:
            store.discard(holding.path)
        for usage in Usage.all_in(store.root):
            if not is_kept(usage):
                shutil.rmtree(usage.folder, ignore_errors=True)
            elif earlier:
                (usage.folder / EARLIER).unlink(missing_ok=True)
    return sum(holding.size for holding in doomed)


def verify(store: Store) -> list[Path]:
    """Hash every stored file again, and discard the entries that have changed."""
    with _idle(store):
        entries = [each.path for each in holdings(store) if (each.path / INVENTORY).exists()]
        damaged = [path for path in entries if not store.is_sound(path)]
        for path in damaged:
            store.discard(path)
    return damaged


def readable(size: int) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:.1f} MiB"


@contextmanager
def _idle(store: Store) -> Iterator[None]:
    with ExitStack() as locks:
        locks.enter_context(store.tidying)
        for usage in Usage.all_in(store.root):
            try:
                locks.enter_context(usage.running.acquire(timeout=0))
            except Timeout:
                raise UserError(
                    f"The study {usage.reporting} is running. Nothing was deleted; try again after it."
                ) from None
        yield


def _keys(store: Store, entries: set[str]) -> set[str]:
    """List the keys of entries, and of all that they were made with."""
    found, left = set[str](), set(entries)
    while left:
        found.add(entry := left.pop())
        left |= store.uses(entry) - found
    return {entry.rpartition("/")[2] for entry in found}


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
