"""TrivialInterpolate: augmenting a bag by mixing its embeddings with those of one view."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from asc_kedro.runtime.arrays import Floats, Integers

Draw = Callable[[Floats, int, np.random.Generator], tuple[Integers, Floats]]


def interpolate(original: Tensor, strong: Tensor, magnitude: Tensor) -> Tensor:
    """Stand in for embedding a weaker augmentation: (1 - m) e + m e_strong.

    Shapes: original and strong (tiles, width), or one for each member; magnitude (members,);
    result (members, tiles, width).
    """
    return torch.lerp(original, strong, magnitude[:, None, None])


def draw_magnitudes(
    bounds: Floats, steps: int, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    """Draw each step's view, and each member's magnitude on it: U(0, bound), from one shared draw.

    View 0, the original, is as likely as each operation.
    Shapes: bounds (members, operations); views (steps,); magnitudes (steps, members).
    """
    views = rng.integers(bounds.shape[1] + 1, size=steps)
    limits = np.pad(bounds, ((0, 0), (1, 0))).T
    return views, limits[views] * rng.random((steps, 1))


def draw_one_view(
    view: int, bounds: Floats, steps: int, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    """Draw as the paper's ablation does: the original, or one view at full magnitude, alike often."""
    used = rng.integers(2, size=steps)
    return view * used, np.outer(used, np.ones(len(bounds)))


def draw_drifts(bounds: Floats, steps: int, rng: np.random.Generator) -> Floats:
    """Draw how far each operation moves a whole bag: U(-bound, bound), from one shared draw.

    Another laboratory changes many things at once, either way, and for all of a slide's tiles alike.
    Shapes: bounds (members, operations); result (steps, members, operations).
    """
    return np.asarray(bounds * rng.uniform(-1, 1, (steps, 1, bounds.shape[1])), np.float32)


class Augmentation(NamedTuple):
    """Each member's bounds, (members, operations), how steps draw within them, and their share of drift."""

    bounds: Floats
    draw: Draw = draw_magnitudes
    drift: float = 0
