"""Choosing the few tiles of each training bag that a method learns from.

A random sample would miss a lesion of one tile in a thousand. So a linear scorer is fitted in closed
form, by turns: each slide's highest tiles stand for it, and the scorer becomes the discriminant
between those of positive and of negative slides.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from asc_kedro.runtime.arrays import Floats, Integers
from asc_kedro.space.components import eigen
from asc_kedro.stats.loss import balancing_weights
from asc_kedro.stats.metrics import auc

WITNESSES, ROUNDS, SINGLE_STARTS = 8, 4, 6
BACKGROUND_TILES, SHRINKAGE = 4096, 0.01
TOP_SHARE, LEAST_SHARE, MOST_SHARE = 1 / 8, 1 / 32, 1 / 2
"""The highest tiles' share of a chosen bag: as a rule, for each output at least, and in all at most."""


class Chosen(NamedTuple):
    """A bag's rows to learn from, and how many of its tiles each stands for.

    A tile that was chosen for its score stands for itself, and a random one for its share of the rest.
    """

    rows: Integers
    weights: Floats


def choose_tiles(scores: Tensor, count: int, rng: np.random.Generator) -> Chosen:
    """Take the tiles that score highest for some output, then random ones up to `count`.

    Shapes: scores (outputs, tiles).
    """
    outputs, tiles = scores.shape
    if tiles <= count:
        return Chosen(np.arange(tiles), np.ones(tiles))
    share = min(max(TOP_SHARE / outputs, LEAST_SHARE), MOST_SHARE / outputs)
    is_high = np.zeros(tiles, bool)
    is_high[scores.topk(max(1, int(share * count))).indices.cpu().numpy()] = True
    rows = np.sort(np.argsort(rng.random(tiles) - is_high)[:count])
    weight = (tiles - is_high.sum()) / max(1, count - int(is_high.sum()))
    return Chosen(rows, np.where(is_high[rows], 1.0, weight))


def fit_scorers(bag: Callable[[int], Tensor], targets: Floats) -> Tensor:
    """Fit each output's tile scorer, (outputs, width), from several starts, and keep the best."""
    slides, outputs = targets.shape
    centre, whitening = _background(bag, targets)
    means, outliers = [], []
    for slide in range(slides):
        white = (bag(slide) - centre) @ whitening
        means.append(white.mean(0))
        outliers.append(_witness(white, white.square().sum(1)[None])[0])
    signs = centre.new_tensor((2 * targets - 1) * balancing_weights(targets))
    directions = _starts(torch.stack(means), torch.stack(outliers), signs)
    signs = signs.repeat(1, len(directions) // outputs)
    for _ in range(ROUNDS):
        scorers = directions @ whitening.T
        found = [_witness(tiles := bag(s).float(), scorers @ tiles.T) for s in range(slides)]
        witnesses = (torch.stack(found) - centre) @ whitening
        directions = (signs[..., None] * witnesses).sum(0)
    # A slide's own witness is taken out of the direction, or any start would fit its slides.
    others = directions - signs[..., None] * witnesses
    scores = (witnesses * others).sum(2).cpu().numpy()
    aucs = [auc(targets[:, i % outputs] > 0, column) for i, column in enumerate(scores.T)]
    best = np.reshape(aucs, (-1, outputs)).argmax(0) * outputs + np.arange(outputs)
    return directions[best] @ whitening.T


def _background(bag: Callable[[int], Tensor], targets: Floats) -> tuple[Tensor, Tensor]:
    """Find the mean of the negative slides' tiles, and a matrix that whitens them.

    Where every slide has some class, all slides serve.
    """
    slides = np.flatnonzero(targets.sum(1) == 0).tolist() or range(len(targets))
    wanted = max(1, BACKGROUND_TILES // len(slides))
    sample = torch.cat([(tiles := bag(s))[:: max(1, len(tiles) // wanted)].float() for s in slides])
    centre = sample.mean(0)
    variances, axes = eigen((sample - centre).T @ (sample - centre) / len(sample))
    return centre, axes / (variances + SHRINKAGE * variances.mean() + 1e-12).sqrt()


def _starts(means: Tensor, outliers: Tensor, signs: Tensor) -> Tensor:
    """Start from the classes' contrast in means and in outliers, and from single slides' outliers.

    Shapes: means and outliers (slides, width); signs (slides, outputs); result (starts * outputs, width).
    """
    oddness = outliers.square().sum(1, keepdim=True) * (signs > 0)
    oddest = oddness.topk(min(SINGLE_STARTS // signs.shape[1], len(signs)), dim=0).indices
    return torch.cat([signs.T @ means, signs.T @ outliers, outliers[oddest.flatten()]])


def _witness(tiles: Tensor, scores: Tensor) -> Tensor:
    """Average the highest tiles for each row of scores, (rows, tiles)."""
    return tiles[scores.topk(min(WITNESSES, len(tiles)), sorted=False).indices].mean(1)
