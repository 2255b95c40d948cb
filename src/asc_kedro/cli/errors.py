"""Showing what the user can fix as a message."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import yaml

from asc_kedro.runtime.errors import UserError

# HDF5, safetensors and SQLite each wrap these in an error of their own, and keep only the words.
FULL = re.compile("No space left on device|Disk quota exceeded|database or disk is full")
KEPT = "Finished work is kept."


@contextmanager
def plain_errors() -> Iterator[None]:
    """Kedro wraps some errors, so look at their causes too."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause:
            if message := _message(cause):
                raise SystemExit(f"\n{message}") from None
            cause = cause.__cause__ or cause.__context__
        raise


def _message(error: BaseException) -> str | None:
    if isinstance(error, UserError | yaml.YAMLError):
        return str(error)
    if full := FULL.search(str(error)):
        return (
            f"The disk of the project or of its store is full ({full[0]}). {KEPT}\nMake room, for "
            "instance with `asc-kedro store --free`, and run again."
        )
    if isinstance(error, PermissionError | NotADirectoryError | FileExistsError):
        return f"{error}\n{KEPT} Put that right, and run again."
    return None
