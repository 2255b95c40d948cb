"""Where the tile classifier starts.

From zero, the first critical tiles are arbitrary, and some seeds never recover from them.
"""

import torch

from asc_kedro.mil.examples import Examples
from asc_kedro.mil.layers import Weights
from asc_kedro.stats.loss import balancing_weights

SCORER_SPREAD = 2


def tile_start(examples: Examples) -> Weights:
    """Point from each output's negative slides to its positive ones, at a set spread over tiles.

    Where lesions are focal, the scorer that chose the tiles knows their direction far better
    than the slides' means do. Its zero is put between the two classes' highest tiles.
    """
    slides, sides = range(len(examples.sizes)), examples.task.sides(examples.targets)
    balance = balancing_weights(sides)
    if examples.scorers is None:
        means = torch.stack([examples.mean(slide, 0) for slide in slides])
        direction = means.T @ means.new_tensor((2 * sides - 1) * balance)
    else:
        direction = examples.scorers.T
    scores = [examples.tiles(slide) @ direction for slide in slides]
    scale = 1 / torch.cat(scores).std(0).clamp(min=1e-6)
    if examples.scorers is None:
        return {"tile.weight": (scale * direction).cpu()[None]}
    highest = torch.stack([slide.amax(0) for slide in scores])
    middle = (highest * highest.new_tensor(balance)).mean(0)
    scale *= SCORER_SPREAD
    return {
        "tile.weight": (scale * direction).cpu()[None],
        "tile.bias": (-scale * middle).cpu()[None, None],
    }
