"""The slides that a population trains on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor

from asc_kedro.bags.padding import padded, paddings
from asc_kedro.runtime.arrays import Floats, Integers
from asc_kedro.runtime.device import Device
from asc_kedro.space.fold_bags import FoldBags
from asc_kedro.tasks import Multilabel, Task


@dataclass(frozen=True)
class Examples:
    """`view(slide, view)` gives padded tiles, (rows, width), and `mean` their mean, (width,).

    View 0 is the original. `sizes` are without the padding. Where tiles were chosen from larger bags,
    `weights` say how many tiles each stands for, and if lesions are focal `scorers`, (outputs, width), what chose them.
    """

    view: Callable[[int, int], Tensor]
    mean: Callable[[int, int], Tensor]
    sizes: list[int]
    width: int
    task: Task
    targets: Floats
    weights: list[Floats] | None = None
    scorers: Tensor | None = None
    coords: Callable[[int], Integers | None] = lambda slide: None

    @classmethod
    def among(cls, data: FoldBags, slides: tuple[str, ...]) -> "Examples":
        view, scorers = data.views(slides), data.scorers(slides) if data.space.is_focal else None
        chosen = data.chosen(slides)
        weights = [tiles.weights for tiles in chosen]

        def coords(slide: int) -> Integers | None:
            places = data.places(slides[slide])
            return places.coords[chosen[slide].rows] if places else None

        def mean(slide: int, index: int) -> Tensor:
            tiles = view(slide, index)[: len(weights[slide])].float()
            return tiles.new_tensor(weights[slide] / weights[slide].sum()) @ tiles

        return cls(
            view=view,
            mean=cache(mean),
            sizes=list(map(len, weights)),
            width=view(0, 0).shape[1],
            task=data.fold.task,
            targets=data.fold.targets_of(slides),
            weights=weights if data.space.mined else None,
            scorers=None if scorers is None else scorers * data.standardiser.scale,
            coords=coords,
        )

    @classmethod
    def of(cls, bags: Sequence[Tensor], targets: Floats) -> "Examples":
        """Shapes: each bag (views, tiles, width); targets (bags, outputs), of 0 and 1."""
        return cls(
            view=cache(lambda index, view: padded(bags[index][view], bags[index].dtype)),
            mean=cache(lambda index, view: bags[index][view].mean(0, dtype=torch.float32)),
            sizes=[bag.shape[1] for bag in bags],
            width=bags[0].shape[2],
            task=Multilabel(classes=tuple(map(str, range(targets.shape[1])))),
            targets=targets,
        )

    def tiles(self, slide: int, view: int = 0) -> Tensor:
        """Give a view of the slide's tiles, without padding, in fp32."""
        return self.view(slide, view)[: self.sizes[slide]].float()

    def log_weights(self, device: Device) -> list[Tensor]:
        """Give the logarithm of each row's weight, (rows, 1). Padding has minus infinity."""
        rows = paddings(self.sizes, device)
        for slide, weights in enumerate(self.weights or ()):
            logs = np.pad(np.log(weights), (0, len(rows[slide]) - len(weights)))
            rows[slide] = rows[slide] + rows[slide].new_tensor(logs)[:, None]
        return rows

    def moves(self, slide: int, operations: int) -> Tensor:
        """How far each operation moves the bag's mean: (operations, width)."""
        means = torch.stack([self.mean(slide, view) for view in range(1 + operations)])
        return means[1:] - means[0]
