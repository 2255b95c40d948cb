"""Hashing each slide's files."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from asc_kedro.runtime.cores import cores
from asc_kedro.runtime.progress import progress
from asc_kedro.runtime.store import Store
from asc_kedro.slides.formats import SlideError


def hash_contents(
    files: Mapping[str, Callable[[], list[Path]]], store: Store
) -> tuple[dict[str, str], dict[str, str]]:
    """Return each slide's hash, and the reason for each slide whose files cannot be listed or read."""
    contents: dict[str, str] = {}
    failures: dict[str, str] = {}
    if not files:
        return contents, failures
    with progress("Checking files", len(files)) as advance, ThreadPoolExecutor(cores()) as pool:
        tasks = {
            name: pool.submit(lambda own: store.digest_of(own()), own)
            for name, own in files.items()
        }
        for name, task in tasks.items():
            try:
                contents[name] = task.result()
            except (SlideError, PermissionError) as error:
                failures[name] = str(error)
            advance(1)
    return contents, failures
