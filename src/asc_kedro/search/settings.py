"""How bounds are searched."""

from pydantic import Field

from asc_kedro.runtime.records import Settings

LEVELS = 10
"""A bound is one of 0, 1 / LEVELS, ..., 1."""


class SearchSettings(Settings):
    """The search."""

    trials: int = Field(default=120, ge=1, le=2000)
    """Trials in all."""
    initial_trials: int = Field(default=24, ge=2)
    """How many of them come from a Sobol sequence, before expected improvement takes over."""
    batch: int = Field(default=8, ge=1)
    """Trials proposed and trained at once. 1 is the paper's loop."""
    reach: float = Field(default=3, gt=0)
    """A bound of 1 allows magnitudes up to this. Beyond 1, the paper's, embeddings are extrapolated."""
    drift: float = Field(default=0.65, ge=0, le=10)
    """All operations also move the whole bag, either way, by up to this share of their reach. The paper has 0."""
    seed: int = Field(default=0, ge=0, le=10_000)
    """Of the proposals, and of the one training that all trials share."""
