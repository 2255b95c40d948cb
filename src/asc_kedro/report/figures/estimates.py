"""Estimates with their spread: side by side, or along a number of slides."""

import pandas as pd
from matplotlib.figure import Figure

from asc_kedro.report.figures.style import BLUE, FAINT, Drawing, colours, panels


@Drawing
def forest_figure(names: list[str], table: pd.DataFrame, label: str) -> Figure:
    """Draw each row's `value`, from its `low` to its `high`, with a line through the first."""
    figure, (panel,) = panels(
        1, (4.5 + 0.065 * max(map(len, names), default=0), 0.28 * len(names) + 0.8)
    )
    places = range(len(names))
    panel.vlines(table["value"][:1], -0.5, len(names), color=FAINT, linestyle="--")
    panel.hlines(places, table["low"], table["high"], color=BLUE)
    panel.plot(table["value"], places, "o", color=BLUE)
    panel.set_yticks(places, names)
    panel.set(xlabel=label, ylim=(len(names) - 0.5, -0.5))
    return figure


@Drawing
def curve_figure(table: pd.DataFrame, label: str, metric: str = "Test AUC (95% CI)") -> Figure:
    """Draw each `method`'s third column against `slides`, in a band from `low` to `high`."""
    figure, (panel,) = panels(1, (6.4, 3.2))
    for method, colour in colours(table["method"]).items():
        rows = table[table["method"] == method]
        panel.plot(rows["slides"], rows.iloc[:, 2], "o-", color=colour, label=method)
        panel.fill_between(
            rows["slides"], rows["low"], rows["high"], color=colour, alpha=0.08, lw=0
        )
    panel.set(xscale="log", xlabel=label, ylabel=metric)
    panel.set_xticks(ticks := sorted(set(table["slides"])), list(map(str, ticks)))
    panel.minorticks_off()
    figure.legend(loc="outside right center")
    return figure
