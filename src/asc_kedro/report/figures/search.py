"""The search's progress, the bounds that it chose, and which operations mattered."""

import numpy as np
from matplotlib.figure import Figure

from asc_kedro.report.figures.style import (
    BLUE,
    FAINT,
    GREEN,
    INK,
    MUTED,
    RED,
    Drawing,
    notice,
    panels,
)
from asc_kedro.runtime.arrays import Floats
from asc_kedro.search.records import Search, Searches


@Drawing
def search_figure(searches: Searches, shipped: str) -> Figure:
    """Show the shipped fold's search, over the other folds' best so far and bounds."""
    if not searches.folds:
        return notice("There was no search: the study has no augmented views.")
    shown = searches.folds[shipped]
    operations = list(shown.winner.bounds)
    figure, (course, bounds, effects) = panels(3, (3.2, max(3, 0.22 * len(operations) + 0.8)))
    bounds.barh(operations, list(shown.winner.bounds.values()), color=BLUE)
    for search in (search for name, search in searches.folds.items() if name != shipped):
        course.plot(_best_so_far(search), color=FAINT, drawstyle="steps-post")
        bounds.scatter(list(search.winner.bounds.values()), operations, 8, INK, zorder=2)
    for sobol, colour, label in ((True, MUTED, "Sobol"), (False, BLUE, "expected improvement")):
        if points := [
            (index, trial.loss) for index, trial in enumerate(shown.trials) if trial.sobol == sobol
        ]:
            trials, losses = np.transpose(points)
            course.scatter(trials, losses, s=10, color=colour, label=label, zorder=2)
    course.plot(_best_so_far(shown), color=INK, drawstyle="steps-post", label="best so far")
    course.set(title="Progress", xlabel="Trial", ylabel="Validation loss")
    course.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    figure.legend(loc="outside lower left", ncols=3)
    bounds.set(title="Chosen bounds", xlabel="Bound", xlim=(0, 1.03))
    slopes = np.mean([_slopes(search) for search in searches.folds.values()], axis=0)
    effects.barh(operations, slopes, color=[RED if slope > 0 else GREEN for slope in slopes])
    effects.axvline(0, color=MUTED, lw=0.8)
    effects.set(title="What mattered", xlabel="Change in loss from bound 0 to 1", yticks=[])
    for panel in (bounds, effects):
        panel.set_ylim(len(operations) - 0.4, -0.6)
    return figure


def _best_so_far(search: Search) -> list[float]:
    return list(np.minimum.accumulate([trial.loss for trial in search.trials]))


def _slopes(search: Search) -> Floats:
    """Regress the trials' losses on their bounds."""
    bounds = np.array([list(trial.bounds.values()) for trial in search.trials])
    losses = np.array([trial.loss for trial in search.trials])
    return np.asarray(np.linalg.lstsq(bounds - bounds.mean(0), losses - losses.mean())[0])
