"""ROC curves."""

import numpy as np
from matplotlib.figure import Figure

from asc_kedro.evaluation.pooling import by_method, pool
from asc_kedro.evaluation.scored import Scored
from asc_kedro.report.figures.style import FAINT, INK, PALETTE, Drawing, colours, panels
from asc_kedro.runtime.arrays import Floats
from asc_kedro.scoring.records import FINAL, split_encoder
from asc_kedro.stats.metrics import roc_curve
from asc_kedro.stats.outcomes import Outcomes
from asc_kedro.tasks.classes import Classification

GRID = np.linspace(0, 1, 501)
MAX_PANELS = 12


@Drawing
def roc_figure(results: list[Scored], level: str) -> Figure:
    """Draw each output's curves. The area under each is the method's AUC at this level."""
    task = results[0].task
    assert isinstance(task, Classification)
    outputs = task.outputs[:MAX_PANELS]
    figure, axes = panels(len(outputs), (5.8, 4) if len(outputs) == 1 else (3.6, 3.2))
    # Several encoders' parts would be too many to tell apart.
    shown = [r for r in results if (of := split_encoder(r.method))[0] == FINAL or not of[1]]
    pools = {method: task.outcomes(pool(fits, level)) for method, fits in by_method(shown).items()}
    styles = {FINAL: (INK, 2.4)} | {
        method: (colour, 1)
        for method, colour in colours(method for method in pools if method != FINAL).items()
    }
    legend = {}
    for name, panel in zip(outputs, axes, strict=True):
        panel.plot([0, 1], [0, 1], color=FAINT, linestyle="--")
        for method, (colour, width) in styles.items():
            if (curve := mean_curve(pools[method], task.classes.index(name))) is not None:
                (legend[method],) = panel.plot(
                    [0, *GRID], [0, *curve], color=colour, lw=width, zorder=2 + width
                )
        panel.set(title=name, xlabel="1 - specificity", ylabel="Sensitivity", aspect="equal")
    figure.legend(legend.values(), legend.keys(), loc="outside right center")
    return figure


@Drawing
def final_roc_figure(finals: list[Scored], level: str) -> Figure:
    """Draw one curve for each output, and a dot where the model's own calls put it."""
    task = finals[0].task
    assert isinstance(task, Classification)
    outcomes, outputs = task.outcomes(pool(finals, level)), task.outputs[: len(PALETTE)]
    figure, (panel,) = panels(1, (3.9, 3.7) if len(outputs) == 1 else (5.6, 3.7))
    panel.plot([0, 1], [0, 1], color=FAINT, linestyle="--")
    lines = {}
    for name, colour in colours(outputs).items():
        if (curve := mean_curve(outcomes, column := task.classes.index(name))) is not None:
            (lines[name],) = panel.plot([0, *GRID], [0, *curve], color=colour, lw=2)
            truth, called = outcomes.truth[:, column], outcomes.predicted[:, column]
            panel.plot(
                called[~truth].mean(), called[truth].mean(), "o", color=colour, mec="white", ms=8
            )
    panel.set(xlabel="1 - specificity", ylabel="Sensitivity", aspect="equal")
    if len(outputs) > 1:
        figure.legend(lines.values(), [name[:24] for name in lines], loc="outside right center")
    return figure


def mean_curve(outcomes: Outcomes, column: int) -> Floats | None:
    """Average the sensitivities at `GRID` over the comparisons that make up the AUC."""
    comparisons, ranking = list(outcomes.comparisons(column)), outcomes.ranking[:, column]
    if not comparisons:
        return None
    curves = [
        np.interp(GRID, *roc_curve(ranking[positives], ranking[negatives]))
        for positives, negatives, _ in comparisons
    ]
    return np.asarray(np.average(curves, 0, [comparison.share for comparison in comparisons]))
