"""The DSMIL step, for each model."""

from functools import partial

import numpy as np
import torch

from asc_kedro.bags.interpolation import Augmentation
from asc_kedro.mil.examples import Examples
from asc_kedro.mil.settings import Training
from asc_kedro.mil.trainer import train
from asc_kedro.runtime.device import choose_device
from benchmarks.baselines.dsmil import PlainDsmil, step
from benchmarks.timing import Row, plain_device, seconds

BAGS, VIEWS = 8, 3


def _epochs(tiles: int, members: int) -> int:
    """Train long enough that starting a population counts about as little as in a study."""
    return 200 if torch.cuda.is_available() else max(2, min(60, 200_000 // (tiles * members)))


def ours(tiles: int, width: int, members: int) -> float:
    device, epochs = choose_device(), _epochs(tiles, members)
    bags = torch.randn(BAGS, VIEWS, tiles, width, device=device.name).to(device.dtype)
    examples = Examples.of(list(bags), np.resize([0.0, 1], (BAGS, 1)))
    bounds = Augmentation(np.random.default_rng(0).random((members, VIEWS - 1)))
    training = Training(epochs=epochs)
    return seconds(lambda: train(examples, bounds, (0,), training, device), warm=False) / (
        BAGS * epochs * members
    )


def baseline(tiles: int, width: int) -> float:
    device, epochs = plain_device(), _epochs(tiles, 4)
    bags, model = torch.randn(BAGS, 2, tiles, width, device=device), PlainDsmil(width, 1).to(device)
    optimiser = torch.optim.Adam(model.parameters(), 5e-4, (0.5, 0.9), weight_decay=1e-3)
    steps = [
        (tuple(bag), torch.tensor([index % 2.0], device=device)) for index, bag in enumerate(bags)
    ] * epochs
    return seconds(
        lambda: [step(model, optimiser, views, 0.3, target) for views, target in steps]
    ) / len(steps)


def row(tiles: int, width: int, members: int, targets: tuple = (None, None)) -> Row:
    name = f"DSMIL step a model, {tiles:,} x {width:,}, {members} in lockstep"
    return Row(name, partial(ours, tiles, width, members), partial(baseline, tiles, width), targets)


ROWS = [
    row(7900, 384, 40, (3, 60)),
    row(7900, 384, 8),
    row(7900, 384, 1),
    row(100, 384, 40, (8, 400)),
    row(100, 384, 8),
    row(100, 384, 1),
    row(2000, 2560, 8),
]
