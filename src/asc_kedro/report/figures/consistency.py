"""The operations, and how consistent the encoder is under them."""

import numpy as np
from matplotlib.figure import Figure

from asc_kedro.encoders.records import Measures
from asc_kedro.report.figures.style import BLUE, MUTED, ORANGE, Drawing, panels
from asc_kedro.runtime.arrays import Floats, Pixels


@Drawing
def operations_figure(operations: list[str], samples: Pixels) -> Figure:
    """Shapes: samples (operations, magnitudes, side, side, 3)."""
    count, steps, side = samples.shape[:3]
    gap = max(1, side // 24)
    framed = np.pad(samples, [(0, 0), (0, 0), (gap, gap), (gap, gap), (0, 0)], constant_values=255)
    figure, (panel,) = panels(1, (0.86 * count + 0.8, 0.86 * steps + 0.5))
    sheet = np.hstack([np.vstack(list(column)) for column in framed])
    panel.imshow(sheet, extent=(-0.5, count - 0.5, steps - 0.5, -0.5))
    panel.set_xticks(range(count), operations, fontsize=8)
    panel.set_yticks(range(steps), [f"{m:g}" for m in np.linspace(0, 1, steps)])
    panel.set(ylabel="Magnitude", frame_on=False)
    panel.tick_params(length=0, labeltop=True, labelbottom=False)
    return figure


@Drawing
def measures_figure(folds: list[Measures]) -> Figure:
    """Draw the mean over folds."""
    operations = list(folds[0].error)
    figure, axes = panels(2, (4.6, 0.24 * len(operations) + 0.8))
    titles = {"error": "Error (lower is better)", "displacement": "Displacement"}
    for panel, (name, title), colour in zip(axes, titles.items(), (BLUE, MUTED), strict=True):
        means = np.mean([list(getattr(fold, name).values()) for fold in folds], axis=0)
        panel.bar_label(panel.barh(operations, means, color=colour), fmt="%.2f", padding=3)
        panel.set(title=title, xlim=(0, 1.15 * means.max() + 0.01))
        panel.invert_yaxis()
    return figure


@Drawing
def paths_figure(operations: list[str], paths: Floats) -> Figure:
    """Shapes: paths (operations, true and interpolated, magnitudes, tiles, 2)."""
    figure, axes = panels(len(operations), (1.85, 1.9), across=5)
    for panel, operation, (true, interpolated) in zip(axes, operations, paths, strict=True):
        lines = [
            panel.plot(path[..., 0], path[..., 1], style, color=colour, ms=3, lw=0.8)[0]
            for path, style, colour in ((true, "o-", BLUE), (interpolated, "x--", ORANGE))
        ]
        panel.set(title=operation, xticks=[], yticks=[])
        panel.spines[:].set(visible=True, color="#d9dee5")
    figure.legend(lines, ["true", "interpolated"], loc="outside lower center", ncols=2)
    return figure
