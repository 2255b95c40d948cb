"""Writing files so that a kill never leaves half of one."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def file_name(text: str) -> str:
    """Reduce a user's text to one harmless path component."""
    return re.sub(r"[^\w.+-]+", "_", text).strip("._")[:100] or "_"
