"""What a search found."""

from asc_kedro.bags.records import Bags
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.records import Record

TRIALS = "search.json"


class Trial(Record):
    """`loss` is the validation loss at the end of training, averaged over the check slides.

    `parts` are what each part of those slides adds to it.
    """

    bounds: dict[str, float]
    loss: float
    sobol: bool
    parts: tuple[float, ...] = ()


class Search(Record):
    trials: tuple[Trial, ...]

    @property
    def winner(self) -> Trial:
        return min(self.trials, key=lambda trial: trial.loss)

    def winner_without(self, part: int) -> Trial:
        """Choose as if one part of the check slides were unknown. They steered all but the Sobol trials."""
        unsteered = (trial for trial in self.trials if trial.sobol)
        return min(unsteered, key=lambda trial: sum(trial.parts[:part] + trial.parts[part + 1 :]))


class Selection(Record):
    """The validation loss on fresh seeds: with bounds chosen on other check slides, and with all at 0."""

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
