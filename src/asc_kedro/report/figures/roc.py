"""ROC curves."""

import numpy as np
from matplotlib.figure import Figure

from asc_kedro.report.figures.style import FAINT, INK, Drawing, colours, panels
from asc_kedro.report.predictions import Scored
from asc_kedro.runtime.arrays import Floats
from asc_kedro.scoring.records import FINAL
from asc_kedro.stats.metrics import roc_curve

GRID = np.linspace(0, 1, 501)
MAX_PANELS = 12


@Drawing
def roc_figure(results: list[Scored]) -> Figure:
    """Draw each output's curves, averaged vertically over a method's folds and seeds."""
    outputs = results[0].task.outputs[:MAX_PANELS]
    figure, axes = panels(len(outputs), (5.8, 4) if len(outputs) == 1 else (3.6, 3.2))
    styles = {FINAL: (INK, 2.4)} | {
        method: (colour, 1)
        for method, colour in colours(r.method for r in results if r.method != FINAL).items()
    }
    for index, (name, panel) in enumerate(zip(outputs, axes, strict=True)):
        panel.plot([0, 1], [0, 1], color=FAINT, linestyle="--")
        for method, (colour, width) in styles.items():
            curves = [_curve(result, index) for result in results if result.method == method]
            if defined := [curve for curve in curves if curve is not None]:
                mean = [0, *np.mean(defined, axis=0)]
                panel.plot([0, *GRID], mean, color=colour, label=method, lw=width, zorder=2 + width)
        panel.set(title=name, xlabel="1 - specificity", ylabel="Sensitivity", aspect="equal")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def _curve(result: Scored, output: int) -> Floats | None:
    truth, scores = result.labelled()
    if not len(truth) or truth[:, output].all() or not truth[:, output].any():
        return None
    return np.asarray(np.interp(GRID, *roc_curve(truth[:, output], scores[:, output])))
