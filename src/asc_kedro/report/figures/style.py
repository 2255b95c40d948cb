"""The look that all figures share."""

import io
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from asc_kedro.runtime.progress import quiet

INK, MUTED, FAINT = "#1c2430", "#6b7686", "#d9dee5"
BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
PINK = "#cc79a7"
SKY = "#56b4e9"
RED = "#d55e00"
PALETTE = (
    *(BLUE, ORANGE, GREEN, PINK, SKY, RED, MUTED),
    *("#8c6d31", "#6a51a3", "#b5b82a", "#882255", "#7fcdbb"),
)
STYLE = {
    "font.size": 9,
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "svg.hashsalt": "asc-kedro",
}


class Drawing[**Arguments]:
    """Wraps a function that makes a figure: it then draws in the shared style, and returns SVG."""

    def __init__(self, draw: Callable[Arguments, Figure]) -> None:
        self._draw = draw

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> bytes:
        with styled():
            figure = self._draw(*args, **kwargs)
            figure.savefig(buffer := io.BytesIO(), format="svg", metadata={"Date": None})
        return buffer.getvalue()

    def figure(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Figure:
        with styled():
            return self._draw(*args, **kwargs)


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), quiet():  # type: ignore[arg-type]
        yield


def panels(count: int, size: tuple[float, float], across: int = 3) -> tuple[Figure, list[Axes]]:
    """Lay out `count` panels, each of `size` inches."""
    across = min(across, count)
    down = math.ceil(count / across)
    figure = Figure(figsize=(size[0] * across, size[1] * down), layout="constrained")
    axes = list(np.ravel(figure.subplots(down, across)))
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def notice(text: str) -> Figure:
    """Stand in for a figure that does not apply."""
    figure = Figure(figsize=(5, 0.6))
    figure.text(0.5, 0.5, text, ha="center", va="center")
    return figure


def colours(names: Iterable[str]) -> dict[str, str]:
    return {name: PALETTE[index % len(PALETTE)] for index, name in enumerate(dict.fromkeys(names))}
