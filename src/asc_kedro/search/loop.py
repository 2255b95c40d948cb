"""One fold's search: propose a batch, train it as a population, and repeat."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from asc_kedro.bags.interpolation import Augmentation
from asc_kedro.methods.checks import part_masks
from asc_kedro.mil.method import Mil
from asc_kedro.runtime.arrays import Floats
from asc_kedro.runtime.progress import progress, quiet
from asc_kedro.search.records import Search, Trial
from asc_kedro.search.settings import SearchSettings
from asc_kedro.space.fold_bags import FoldBags

FIRST_SEED = 100_000
"""Reported seeds count from 0, so they are fresh to the search."""


def search(
    objective: Callable[[Floats], Floats],
    operations: Sequence[str],
    settings: SearchSettings,
    path: Path,
) -> Search:
    """Minimise `objective`, which maps bounds, (members, operations), to the parts of each loss, (members, parts).

    The search is saved at `path` after each batch, and goes on from what it finds there.
    """
    with quiet():
        from asc_kedro.search.proposals import propose

    trials = list(Search.read(path).trials) if path.exists() else []
    with progress("Trials", settings.trials, len(trials)) as advance:
        while left := settings.trials - len(trials):
            sobol = not trials
            count = min(left, settings.initial_trials if sobol else settings.batch)
            batch = propose(operations, trials, count, FIRST_SEED * settings.seed + len(trials))
            if not batch:
                break
            losses = objective(np.array([list(bounds.values()) for bounds in batch]))
            trials += [
                Trial(bounds=bounds, loss=sum(parts), sobol=sobol, parts=tuple(parts))
                for bounds, parts in zip(
                    batch, losses.reshape(len(batch), -1).tolist(), strict=True
                )
            ]
            Search(trials=tuple(trials)).write(path)
            advance(len(batch))
    return Search(trials=tuple(trials))


def validation_loss(
    data: FoldBags, network: Mil, settings: SearchSettings, bounds: Floats
) -> Floats:
    """Train on each pair's fitting slides, and take each member's loss on the check slides, by part.

    Every trial has the same seed, so two trials differ by their bounds alone.
    """
    augmentation, logits = Augmentation(settings.reach * bounds, drift=settings.drift), []
    for pair in data.fold.pairs:
        members = network.fit_members(data, pair.fit, augmentation, (FIRST_SEED + settings.seed,))
        logits += [network.slide_logits(members, data, slide) for slide in pair.check]
    losses = data.fold.task.losses(np.stack(logits), data.fold.targets_of(data.fold.check))
    return np.stack([losses[part].sum(0) / len(losses) for part in part_masks(data.fold)], 1)
