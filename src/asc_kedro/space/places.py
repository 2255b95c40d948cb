"""Where a bag's tiles lie, and letting their scores draw on their neighbours'."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from asc_kedro.runtime.arrays import Floats, Integers
from asc_kedro.stats.loss import balancing_weights

NEIGHBOURS, REACH = 8, 1.5
"""A tile's neighbours lie within so many of the grid's steps."""
MOST_CONTEXT, HIGHEST = 0.5, 3
LONE, CLUSTERED = 0.05, 0.2
"""Context grows from none to the most as the neighbours' share of the classes' difference does between these."""
MAD_TO_SPREAD = 1.4826


@dataclass(frozen=True)
class Places:
    """`coords` holds each tile's top-left corner, (tiles, 2). `context` is the neighbours' share of a score."""

    coords: Integers
    context: float = 0

    def smooth(self, logits: Tensor) -> Tensor:
        """Move each tile's logits, (tiles, outputs), towards its neighbours' mean.

        None is lowered by more than such differences usually are in this slide, so that a lesion of
        one tile still stands out.
        """
        if not self.context:
            return logits
        excess = logits - self.around(logits)
        usual = MAD_TO_SPREAD * (excess - excess.median(0).values).abs().median(0).values
        return logits - (self.context * excess).minimum(usual)

    def around(self, values: Tensor) -> Tensor:
        """Average the neighbours' values, (tiles, outputs). A tile without any has its own."""
        rows, counts = (array.to(values.device) for array in self._neighbours)
        padded = torch.cat([values, values.new_zeros(1, values.shape[1])])
        sums = padded.index_select(0, rows).view(len(values), NEIGHBOURS, -1).sum(1)
        return torch.where(counts > 0, sums / counts.clamp(min=1), values)

    @cached_property
    def _neighbours(self) -> tuple[Tensor, Tensor]:
        """List each tile's neighbours, with the row after the last for a missing one, and count them."""
        distances, rows = KDTree(self.coords).query(self.coords, range(2, NEIGHBOURS + 2))
        is_near = np.isfinite(distances) & (distances <= REACH * np.median(distances[:, 0]))
        rows = np.where(is_near, rows, len(rows)).astype(np.int32)
        return torch.from_numpy(rows.ravel()), torch.from_numpy(is_near.sum(1, keepdims=True))


def fit_context(scored: Iterable[tuple[Tensor, Places]], sides: Floats) -> float:
    """Give neighbours a share only if those of positive slides' highest tiles are high as well.

    Shapes: each slide's tile scores (tiles, outputs); sides (slides, outputs), of 0 and 1.
    """
    heights = []
    for scores, places in scored:
        above = scores - scores.median(0).values
        highest, rows = above.topk(min(HIGHEST, len(above)), dim=0)
        heights.append(torch.stack([highest, places.around(above).gather(0, rows)]).mean(1))
    signs = (2 * sides - 1) * balancing_weights(sides)
    top, around = np.einsum("sko,so->k", torch.stack(heights).cpu().numpy(), signs)
    share = around / top if top > 0 else 1
    return float(np.interp(share, [LONE, CLUSTERED], [0, MOST_CONTEXT]).round(2))
