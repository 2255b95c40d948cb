"""What a search found."""

from asc_kedro.runtime.records import Record

TRIALS = "search.json"


class Trial(Record):
    """`loss` is the validation loss at the end of training, averaged over the fold's pairs."""

    bounds: dict[str, float]
    loss: float
    sobol: bool


class Search(Record):
    trials: tuple[Trial, ...]

    @property
    def winner(self) -> Trial:
        return min(self.trials, key=lambda trial: trial.loss)


class Selection(Record):
    """The validation loss of the winner and of all-zero bounds, both retrained on fresh seeds.

    The winner was chosen on the same slides, so the difference is not a gain.
    """

    winner: float
    plain: float


class Searches(Record):
    """Each fold's search, by the fold's name."""

    folds: dict[str, Search] = {}  # noqa: RUF012
