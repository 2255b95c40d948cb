"""Where this release keeps the `conf` and `notebooks` that a new project starts from."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
TEMPLATE = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1]
"""A wheel carries these folders inside the package; a checkout has them at its root."""
