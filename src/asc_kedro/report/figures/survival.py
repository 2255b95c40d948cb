"""The risk groups' Kaplan-Meier curves, and whether predicted survival holds."""

import numpy as np
from matplotlib.figure import Figure

from asc_kedro.evaluation.survival import Patients, calibration_points
from asc_kedro.report.figures.style import BLUE, FAINT, MUTED, RED, Drawing, panels
from asc_kedro.stats.survival import kaplan_meier
from asc_kedro.tasks.survival import GROUPS


@Drawing
def kaplan_meier_figure(patients: Patients) -> Figure:
    figure = Figure(figsize=(6.4, 4.4), layout="constrained")
    curves, counts = figure.subplots(2, sharex=True, height_ratios=(6, 1))
    end = patients.times.max() or 1
    curves.set(ylabel="Share without the event", ylim=(0, 1.02), xlim=(0, end))
    ticks = [tick for tick in curves.get_xticks() if 0 <= tick <= end]
    for is_high, (name, colour) in enumerate(zip(GROUPS, (BLUE, RED), strict=True)):
        inside = patients.is_high == is_high
        times, events = patients.times[inside], patients.events[inside]
        if len(times):
            steps, censored = np.unique(times), times[~events]
            shares = kaplan_meier(times, events, steps)
            curves.step([0, *steps], [1, *shares], where="post", color=colour, label=name)
            curves.plot(censored, kaplan_meier(times, events, censored), "|", color=colour, ms=5)
        for tick in ticks:
            counts.text(
                tick, is_high, (times >= tick).sum(), color=colour, ha="center", va="center"
            )
    figure.legend(loc="outside upper center", ncols=2)
    curves.tick_params(labelbottom=True)
    curves.set_xlabel("Time, in the table's unit")
    counts.set_title("At risk", loc="left", color=MUTED, size=9)
    counts.set_yticks([0, 1], GROUPS)
    counts.set(ylim=(1.5, -0.5), frame_on=False)
    counts.tick_params(length=0, pad=14, labelbottom=False)
    return figure


@Drawing
def horizon_figure(patients: Patients, horizon: float) -> Figure:
    figure, (panel,) = panels(1, (3.9, 3.7))
    predicted, observed = calibration_points(patients, horizon)
    least = max(0, min([*predicted, *observed, 0.9]) - 0.1)
    panel.plot([least, 1], [least, 1], color=FAINT, linestyle="--")
    panel.plot(predicted, observed, "o-", color=BLUE)
    panel.set(xlabel=f"Predicted survival at {horizon:g}", ylabel="Observed", aspect="equal")
    return figure
