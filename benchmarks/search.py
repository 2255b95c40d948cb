"""Choosing trials in Ax, on a noisy bowl over ten operations."""

import logging
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from asc_kedro.augment.settings import PUBLISHED
from asc_kedro.search.loop import search
from asc_kedro.search.settings import SearchSettings
from benchmarks.timing import Row, seconds

HISTORIES = (36, 72, 108)


def bowl(bounds: np.ndarray) -> np.ndarray:
    best, weights = np.random.default_rng(0).random((2, len(PUBLISHED)))
    return np.square(bounds - best) @ weights + 0.02 * np.sin(997 * bounds @ weights)


def ours() -> float:
    import asc_kedro.search.proposals  # noqa: F401

    with TemporaryDirectory() as folder:
        return (
            seconds(
                lambda: search(bowl, PUBLISHED, SearchSettings(), Path(folder, "trials")), 1, False
            )
            / 96
        )


def baseline() -> float:
    """Ask Ax's default client for one trial, at three points along a search."""
    from ax.api.client import Client
    from ax.api.configs import RangeParameterConfig

    logging.disable(logging.WARNING)
    client, rng, times = Client(random_seed=0), np.random.default_rng(0), []
    client.configure_experiment([RangeParameterConfig(name, (0, 10), "int") for name in PUBLISHED])
    client.configure_optimization(objective="-loss")
    for count in range(max(HISTORIES) + 1):
        began = time.perf_counter()
        if count < 2 or count in HISTORIES:
            ((index, levels),) = client.get_next_trials(1).items()
            times += [time.perf_counter() - began] * (count in HISTORIES)
        else:
            levels = dict(zip(PUBLISHED, rng.integers(11, size=10).tolist(), strict=True))
            index = client.attach_trial(levels)
        client.complete_trial(
            index, {"loss": float(bowl(np.array([levels[name] for name in PUBLISHED]) / 10))}
        )
    return float(np.mean(times))


ROWS = [Row("Choosing a trial in Ax, 96 after 24", ours, baseline, (4, None))]
