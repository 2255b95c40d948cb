"""Whether the probabilities hold, and which calls were wrong."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from asc_kedro.report.figures.style import BLUE, FAINT, INK, Drawing, panels
from asc_kedro.report.predictions import Scored
from asc_kedro.runtime.arrays import Integers

MAX_LABELS = 8
WRITTEN_UP_TO = 12


@Drawing
def calibration_figure(result: Scored) -> Figure:
    (truth, scores), predicted, task = result.labelled(), result.predicted, result.task
    labels = task.outputs[:MAX_LABELS] if task.kind == "multilabel" else ()
    figure, (curve, *tables) = panels(1 + max(1, len(labels)), (3.3, 3.1) if labels else (4.2, 3.6))
    bins = np.array_split(np.argsort(scores.ravel()), int(np.clip(scores.size // 10, 1, 10)))
    curve.plot([0, 1], [0, 1], color=FAINT, linestyle="--")
    curve.plot(
        *([values.ravel()[own].mean() for own in bins] for values in (scores, truth)),
        "o-",
        color=BLUE,
    )
    curve.set(
        title="Calibration", xlabel="Predicted probability", ylabel="Observed share", aspect="equal"
    )
    if task.kind == "multiclass":
        _confusion(tables[0], "Confusion", truth.argmax(1), predicted.argmax(1), task.classes)
    elif task.kind == "binary":
        _confusion(tables[0], "Confusion", 1 * truth[:, 0], 1 * predicted[:, 0], task.classes)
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
