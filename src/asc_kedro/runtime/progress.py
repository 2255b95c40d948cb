"""Progress bars and messages for long work."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeRemainingColumn,
)

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
_bars = Progress(
    TextColumn("{task.description}", markup=False),
    BarColumn(),
    MofNCompleteColumn(),
    TimeRemainingColumn(elapsed_when_finished=True),
    console=console,
    refresh_per_second=2,
    redirect_stdout=False,
)


class Bar(NamedTuple):
    description: str
    done: int
    total: int


def say(message: str) -> None:
    """Tell the user something, above any running bars."""
    console.print(message)


@contextmanager
def progress(description: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Show a bar and yield the function that advances it. Only outermost bars stay on screen."""
    outermost = not _bars.tasks
    task = _bars.add_task(description, total=total, completed=done)
    _bars.start()
    try:
        yield lambda count: _bars.advance(task, count)
    finally:
        if outermost:
            _bars.stop()
        _bars.remove_task(task)


def outermost_bar() -> Bar | None:
    shown = [task for task in _bars.tasks if task.visible]
    return (
        Bar(shown[0].description, int(shown[0].completed), int(shown[0].total or 0))
        if shown
        else None
    )


@contextmanager
def mirrored_bars() -> Iterator[Callable[[dict[str, Bar]], None]]:
    """Yield a function that shows other processes' bars, by their names, under the running one."""
    tasks: dict[str, TaskID] = {}

    def show(bars: dict[str, Bar]) -> None:
        labelled = {f"  {name}: {bar.description}": bar for name, bar in bars.items()}
        for label in tasks.keys() - labelled.keys():
            _bars.remove_task(tasks.pop(label))
        for label, bar in labelled.items():
            if label not in tasks:
                tasks[label] = _bars.add_task(label)
            _bars.update(tasks[label], completed=bar.done, total=bar.total)

    try:
        yield show
    finally:
        show({})


@contextmanager
def quiet() -> Iterator[None]:
    """Hold back a library's chatter about its own workings. Its errors still show."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


def duration(seconds: float) -> str:
    """Round a time to the unit that a person would use."""
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 1.5 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(2, seconds):.0f} seconds"


@contextmanager
def quiet_bars() -> Iterator[None]:
    """Show no bars for work that is only a trial."""
    task, before, _bars.disable = _bars.add_task("", visible=False), _bars.disable, True
    try:
        yield
    finally:
        _bars.disable = before
        _bars.remove_task(task)


@contextmanager
def silence(wanted: bool = True) -> Iterator[None]:
    """Show neither bars nor messages."""
    before, console.quiet = console.quiet, console.quiet or wanted
    try:
        with quiet_bars() if wanted else nullcontext():
            yield
    finally:
        console.quiet = before


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
