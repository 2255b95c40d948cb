"""Clinical covariates, and their coding as numbers."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from asc_kedro.runtime.arrays import Floats
from asc_kedro.runtime.records import Record

Covariates = dict[str, float | str]
"""One slide's numbers and categories, by column. A gap is left out."""


class Coding(Record):
    """Turns one covariate into columns that are 0 for an average patient, and so for a gap.

    A number is kept within the range that was seen, and standardised. A category has a column for
    each value that was seen, and any other value is a gap.
    """

    name: str
    shares: dict[str, float] = {}  # noqa: RUF012
    """Of each category. A number has none."""
    mean: float = 0
    spread: float = 1
    limits: tuple[float, float] = (0, 0)

    @classmethod
    def of(cls, name: str, slides: Sequence[Covariates]) -> "Coding":
        values = [slide[name] for slide in slides if name in slide]
        if not values or isinstance(values[0], str):
            counts = sorted(Counter(map(str, values)).items())
            return cls(name=name, shares={value: n / len(values) for value, n in counts})
        numbers = np.array(values, float)
        limits = numbers.min(), numbers.max()
        return cls(name=name, mean=numbers.mean(), spread=numbers.std() or 1, limits=limits)

    def __call__(self, slides: Sequence[Covariates]) -> Floats:
        """Code each slide: (slides, columns)."""
        values = [slide.get(self.name) for slide in slides]
        if self.shares:
            flags = np.array([[v == category for category in self.shares] for v in values], float)
            flags = flags.reshape(len(values), len(self.shares))
            return np.asarray(flags - np.outer(flags.sum(1), list(self.shares.values())))
        numbers = np.array([v if isinstance(v, int | float) else self.mean for v in values], float)
        return np.asarray((numbers.clip(*self.limits)[:, None] - self.mean) / self.spread)
