"""File locks that end with their holder, however it ends."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.progress import say


class BusyError(UserError):
    """Another process holds the lock."""


@contextmanager
def locked(path: Path, *, refusal: str = "", waiting: str = "") -> Iterator[None]:
    """Hold a lock. If it is taken, raise the `refusal`; without one, say `waiting` and wait."""
    # The fallback is a marker file, which a killed holder on another node would leave for ever.
    lock = FileLock(path, fallback_to_soft=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        if refusal:
            raise BusyError(refusal) from None
        if waiting:
            say(waiting)
        lock.acquire()
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        raise UserError(
            f"The file system of {path.parent} has no locks. Use another, or have it mounted with flock."
        ) from None
    try:
        yield
    finally:
        lock.release()
