"""The slides that a population trains on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from asc_kedro.bags.memory import FoldBags
from asc_kedro.bags.padding import padded
from asc_kedro.runtime.arrays import Floats


@dataclass(frozen=True)
class Examples:
    """`view(slide, view)` gives padded tiles, (rows, width), and `mean` their mean, (width,).

    View 0 is the original. `sizes` are without the padding.
    """

    view: Callable[[int, int], Tensor]
    mean: Callable[[int, int], Tensor]
    sizes: list[int]
    width: int
    targets: Floats

    @classmethod
    def among(cls, data: FoldBags, slides: tuple[str, ...]) -> "Examples":
        return cls(
            view=lambda index, view: data.view(slides[index], view),
            mean=lambda index, view: data.mean(slides[index], view),
            sizes=[data.bags[slide].summary.count for slide in slides],
            width=data.bags[slides[0]].summary.width,
            targets=data.fold.targets_of(slides),
        )

    @classmethod
    def of(cls, bags: Sequence[Tensor], targets: Floats) -> "Examples":
        """Shapes: each bag (views, tiles, width); targets (bags, outputs)."""
        return cls(
            view=cache(lambda index, view: padded(bags[index][view], bags[index].dtype)),
            mean=cache(lambda index, view: bags[index][view].mean(0, dtype=torch.float32)),
            sizes=[bag.shape[1] for bag in bags],
            width=bags[0].shape[2],
            targets=targets,
        )

    def moves(self, slide: int, operations: int) -> Tensor:
        """How far each operation moves the bag's mean: (operations, width)."""
        means = torch.stack([self.mean(slide, view) for view in range(1 + operations)])
        return means[1:] - means[0]
