"""How many slides to propose."""

from pydantic import Field

from asc_kedro.runtime.records import Settings


class SuggestSettings(Settings):
    """Which slides to label next."""

    slides: int = Field(default=20, ge=1, le=1000)
    """How many slides the pipeline `suggest` proposes, each of another patient."""
