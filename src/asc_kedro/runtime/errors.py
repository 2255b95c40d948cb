"""Errors that the user can fix. The command line shows them without a traceback."""

from collections.abc import Sequence

SHOWN = 20


class UserError(Exception):
    """Names the thing, the cause and the way out."""


def listing(lines: Sequence[str]) -> str:
    """Indent one problem a line, cutting a long list short."""
    rest = [f"... and {len(lines) - SHOWN} more"] if len(lines) > SHOWN else []
    return "\n".join(f"  {line}" for line in [*lines[:SHOWN], *rest])
