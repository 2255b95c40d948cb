"""Putting a user's text into the configuration. It imports no Kedro, so that `init` can use it."""

import re


def literal(text: str) -> str:
    """Keep OmegaConf from reading `${` in a path as a reference to a parameter."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
