"""Finding one slide under two names, also where a copy has another format, precision or tile order."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from asc_kedro.bags.records import Bag
from asc_kedro.cohort.looks import alike, looks_of
from asc_kedro.runtime.arrays import Floats, read_arrays, write_arrays
from asc_kedro.runtime.store import Job, Store
from asc_kedro.slides.records import Tiles

PAIRS = "pairs.safetensors"
ROUNDING = 2**-7
"""The relative step of bfloat16, the coarsest type in which features are saved."""
COMPARED_FEATURES = 64
NEIGHBOUR, NEARER = 3, 20
"""A copy's mean is so many times nearer to its original than to the slide of this rank after it."""


def find_copies(tiles: Tiles, store: Store) -> list[tuple[str, str]]:
    """List the pairs of slides that have the same look, or the same feature values."""
    names, looks = list(tiles.slides), looks_of(list(tiles.slides.values()), store)
    copies = [(names[a], names[b]) for a, b in alike(looks, looks) if a < b]
    shapes = defaultdict(list)
    for name, imported in tiles.imported.items():
        shapes[imported.facts.count].append(name)
    # Most slides have a tile count of their own, and need not be read.
    names = [name for same in shapes.values() if len(same) > 1 for name in same]
    if names:
        entries = [tiles.imported[name].entry for name in names]
        inputs = {"bags": [entry.digest for entry in entries]}
        job = Job("duplicates", 1, inputs, partial(_write_pairs, map(Bag.at, entries)))
        pairs = read_arrays(store.fetch(job).folder / PAIRS)["pairs"]
        copies += [(names[a], names[b]) for a, b in pairs]
    return list(dict.fromkeys(copies))


def is_copy(mean: Floats, known: Floats) -> bool:
    """Tell whether a bag's mean, (width,), is one of the `known`, (slides, width), but for rounding."""
    distances = np.sort(np.linalg.norm(known - mean, axis=1))
    neighbour = distances[min(NEIGHBOUR, len(distances) - 1)]
    return bool(distances[0] <= min(ROUNDING * np.linalg.norm(mean), neighbour / NEARER))


def _write_pairs(bags: Iterable[Bag], folder: Path) -> None:
    from scipy.spatial import KDTree

    sizes, summaries = map(
        np.array, zip(*((b.summary.count, _summary(b)) for b in bags), strict=True)
    )
    # The second term allows for values near 0 that were rounded to a few decimals.
    slack = ROUNDING * (np.abs(summaries) + np.median(summaries.std(1)))
    tree = KDTree(summaries)
    pairs = [
        (first, second)
        for first, near in enumerate(tree.query_ball_point(summaries, slack.max(1), p=np.inf))
        for second in near
        if first < second
        and sizes[first] == sizes[second]
        and (np.abs(summaries[first] - summaries[second]) <= slack[first]).all()
    ]
    write_arrays(folder / PAIRS, {"pairs": np.array(pairs, np.int64).reshape(-1, 2)})


def _summary(bag: Bag) -> Floats:
    """The tiles' order changes none of these. Extremes, unlike means, tell even huge bags apart."""
    step = max(1, bag.summary.width // COMPARED_FEATURES)
    values = bag.features()[:, ::step].astype(np.float32)
    return np.concatenate([values.min(0), values.max(0), values.mean(0)])
