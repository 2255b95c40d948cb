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
def curve_figure(table: pd.DataFrame, label: str) -> Figure:
    """Draw each `method`'s mean `auc` against `slides`, within one standard deviation."""
    figure, (panel,) = panels(1, (5.4, 3.2))
    for method, colour in colours(table["method"]).items():
        own = (
            table[table["method"] == method].groupby("slides")["auc"].agg(["mean", "std"]).fillna(0)
        )
        panel.plot(own.index, own["mean"], "o-", color=colour, label=method)
        upper = (own["mean"] + own["std"]).clip(upper=1)
        panel.fill_between(
            own.index, own["mean"] - own["std"], upper, color=colour, alpha=0.12, lw=0
        )
    panel.set(xscale="log", xlabel=label, ylabel="Test AUC")
    panel.set_xticks(ticks := sorted(set(table["slides"])), list(map(str, ticks)))
    panel.minorticks_off()
    panel.legend(loc="lower right")
    return figure
