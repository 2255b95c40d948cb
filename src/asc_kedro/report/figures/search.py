"""The search's progress, and the bounds that it chose."""

import numpy as np
from matplotlib.figure import Figure

from asc_kedro.report.figures.style import BLUE, FAINT, INK, MUTED, panels, svg
from asc_kedro.search.records import Search, Searches


@svg
def search_figure(searches: Searches, shipped: str) -> Figure:
    """Show the shipped fold's search, over the other folds' best so far and bounds."""
    figure, (course, bounds) = panels(2, (4.6, 3.2))
    own = searches.folds[shipped]
    others = [search for name, search in searches.folds.items() if name != shipped]
    for search in others:
        course.plot(_best_so_far(search), color=FAINT, drawstyle="steps-post")
        bounds.scatter(
            list(search.winner.bounds.values()), list(search.winner.bounds), 12, MUTED, zorder=2
        )
    for sobol, colour, label in ((True, MUTED, "Sobol"), (False, BLUE, "expected improvement")):
        points = [(i, trial.loss) for i, trial in enumerate(own.trials) if trial.sobol == sobol]
        if points:
            trials, losses = np.transpose(points)
            course.scatter(trials, losses, s=12, color=colour, label=label, zorder=2)
    course.plot(_best_so_far(own), color=INK, drawstyle="steps-post", label="best so far")
    course.set(title="Progress", xlabel="Trial", ylabel="Validation loss")
    course.legend()
    bounds.barh(list(own.winner.bounds), list(own.winner.bounds.values()), color=BLUE)
    bounds.set(title="Chosen bounds", xlabel="Largest magnitude", xlim=(0, 1.03))
    bounds.invert_yaxis()
    return figure


def _best_so_far(search: Search) -> list[float]:
    return list(np.minimum.accumulate([trial.loss for trial in search.trials]))
