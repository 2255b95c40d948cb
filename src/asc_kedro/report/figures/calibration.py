"""Whether the probabilities hold, and which calls were wrong."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from asc_kedro.cohort.records import Task
from asc_kedro.report.figures.style import FAINT, INK, Drawing, colours, panels
from asc_kedro.runtime.arrays import Integers
from asc_kedro.stats.outcomes import Outcomes
from asc_kedro.tasks import Multilabel

MAX_LABELS = 8
WRITTEN_UP_TO = 12
CASES_IN_A_GROUP, MOST_GROUPS = 12, 10


@Drawing
def calibration_figure(outcomes: Outcomes, task: Task) -> Figure:
    truth, scores, predicted = outcomes.truth, outcomes.scores, outcomes.predicted
    labels = task.outputs[:MAX_LABELS] if isinstance(task, Multilabel) else ()
    figure, (curve, *tables) = panels(1 + max(1, len(labels)), (3.3, 3.1) if labels else (4.2, 3.6))
    cases = len(np.unique(outcomes.cases))
    lines = {}
    for name, colour in colours(
        (task.outputs if task.has_classes else task.classes)[:MAX_LABELS]
    ).items():
        column = task.classes.index(name)
        count = int(np.clip(cases // CASES_IN_A_GROUP, min(2, cases), MOST_GROUPS))
        groups = np.array_split(np.argsort(scores[:, column]), count)
        means = ([values[rows, column].mean() for rows in groups] for values in (scores, truth))
        (lines[name[:18]],) = curve.plot(*means, "o-", color=colour)
    # A rare class's probabilities would crowd into one corner of the unit square.
    reach = max(curve.dataLim.x1, curve.dataLim.y1)
    curve.plot([0, reach], [0, reach], color=FAINT, linestyle="--", zorder=1)
    if len(lines) > 1:
        figure.legend(lines.values(), lines.keys(), loc="outside lower left", ncols=4)
    curve.set(
        title="Calibration", xlabel="Predicted probability", ylabel="Observed share", aspect="equal"
    )
    if not labels:
        _confusion(tables[0], "Confusion", truth.argmax(1), predicted.argmax(1), task.classes)
    for index, name in enumerate(labels):
        _confusion(
            tables[index], name, 1 * truth[:, index], 1 * predicted[:, index], ("absent", "present")
        )
    return figure


def _confusion(
    panel: Axes, title: str, truth: Integers, predicted: Integers, names: tuple[str, ...]
) -> None:
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (truth, predicted), 1)
    panel.pcolormesh(counts, cmap="Blues", vmin=0)
    for (row, column), count in np.ndenumerate(counts) if len(names) <= WRITTEN_UP_TO else ():
        colour = "white" if count > 0.6 * counts.max() else INK
        panel.text(
            column + 0.5, row + 0.5, str(count), ha="center", va="center", color=colour, size=11
        )
    short, centres = [name[:18] for name in names], np.arange(len(names)) + 0.5
    panel.set_xticks(centres, short, rotation=90 if len(names) > 3 else 0)
    panel.set_yticks(centres, short)
    panel.set(
        title=title,
        xlabel="Predicted",
        ylabel="Label",
        aspect="equal",
        ylim=(len(names), 0),
        frame_on=False,
    )
