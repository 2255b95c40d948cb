"""What a search found."""

from asc_kedro.bags.records import Bags
from asc_kedro.runtime.errors import UserError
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


def require_views(bags: Bags) -> None:
    if not bags.operations:
        raise UserError(
            "There are no views to search over: the cohort has features but no pixels, or "
            "augment.operations is empty. Give the slides in the table's path column, and the "
            "features in its features column. All else runs with a bare `kedro run`."
        )
