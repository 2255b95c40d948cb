"""Predicted numbers against their labels."""

import numpy as np
from matplotlib.figure import Figure

from asc_kedro.report.figures.style import BLUE, FAINT, ORANGE, Drawing, panels
from asc_kedro.stats.cases import Cases
from asc_kedro.tasks import Regression

MOST_AS_SHAPES = 2000


@Drawing
def scatter_figure(cases: Cases, task: Regression) -> Figure:
    figure, (panel,) = panels(1, (5, 4.4))
    values, labels = task.values(cases.scores, cases.thresholds), cases.targets[:, 0]
    inside = np.abs(values - labels) <= cases.thresholds[:, 2]
    ends = [values.min(), values.max()]
    panel.plot(ends, ends, color=FAINT, linestyle="--", lw=2)
    for rows, colour, name in ((inside, BLUE, "within"), (~inside, ORANGE, "outside")):
        panel.scatter(
            values[rows],
            labels[rows],
            s=14,
            color=colour,
            alpha=0.6,
            lw=0,
            label=f"{name} its interval",
            rasterized=len(values) > MOST_AS_SHAPES,
        )
    panel.set(xlabel="Predicted", ylabel=task.quantity[:1].upper() + task.quantity[1:])
    figure.legend(loc="outside upper center", ncols=2)
    return figure
