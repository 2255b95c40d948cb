"""INC's search and its protocol, on clustered vectors like an encoder's."""

from functools import partial

import numpy as np
import torch

from asc_kedro.fewshot.predictor import anchored
from asc_kedro.fewshot.retrieval import Gallery
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.fewshot.tuning import Grid
from asc_kedro.runtime.device import choose_device
from benchmarks.baselines.inc import PlainInc
from benchmarks.timing import Row, seconds

GRID = IncSettings(preset="published")
GALLERIES, SLIDES, SLIDE_TILES, GALLERY_TILES = 5, 6, 1000, 50_000


def vectors(count: int, seed: int, width: int = 384) -> torch.Tensor:
    centres = torch.randn(50, width, generator=torch.Generator().manual_seed(0))
    generator, result = torch.Generator().manual_seed(seed), torch.empty(count, width)
    for part in result.split(10_000):
        part.normal_(0, 0.7, generator=generator).add_(
            centres[torch.randint(50, (len(part),), generator=generator)]
        )
        part.add_(centres[0]).div_(part.norm(dim=1, keepdim=True))
    return result


def sides(count: int, seed: int, width: int = 384) -> tuple[torch.Tensor, ...]:
    return vectors(count, seed, width).split([count // 4, count - count // 4])


def search(ours: bool, tiles: int, count: int, width: int) -> float:
    queries, gallery = vectors(tiles, 1, width), sides(count, 2, width)
    if not ours:
        plain = PlainInc(*(side.numpy() for side in gallery))
        return seconds(lambda: plain.tile_logits(queries.numpy(), 40), 2, False)
    device = choose_device()
    queries, *own = (each.to(device.name) for each in (queries, *gallery))
    return seconds(lambda: Gallery(*own, device).tile_logits(queries, [40]), 2, device.is_gpu)


def protocol_ours() -> float:
    device, ks = choose_device(), list(GRID.k)
    slides = [vectors(SLIDE_TILES, 10 + index).to(device.name) for index in range(SLIDES)]
    galleries = [
        [side.to(device.name) for side in sides(GALLERY_TILES, seed)] for seed in range(GALLERIES)
    ]

    def tune(tiles: list[torch.Tensor]) -> None:
        gallery = Gallery(*tiles, device)
        by_k = zip(*(anchored(slide, gallery, ks, 1) for slide in slides), strict=True)
        grid = Grid(dict(zip(ks, by_k, strict=True)), GRID.similarity, GRID.temperature)
        grid.settle(np.arange(SLIDES) % 2 > 0, np.ones(SLIDES, bool))

    return seconds(lambda: list(map(tune, galleries)), 2, device.is_gpu)


def protocol_baseline() -> float:
    """Time one setting on one gallery. The grid has 13 distinct settings, each of which costs the same."""
    plain = PlainInc(*(side.numpy() for side in sides(GALLERY_TILES, 0)))
    slides = [vectors(SLIDE_TILES, 10 + index).numpy() for index in range(SLIDES)]
    settings = len(GRID.k) + len(GRID.similarity) + len(GRID.temperature) - 2
    return (
        GALLERIES
        * settings
        * seconds(lambda: [plain.score(slide, 20, 0.9, 10) for slide in slides], 2, False)
    )


def row(tiles: int, count: int, width: int, targets: tuple = (None, None)) -> Row:
    shape = tiles, count, width
    name = f"INC, {tiles:,} tiles against {count:,} x {width:,}"
    return Row(name, partial(search, True, *shape), partial(search, False, *shape), targets)


ROWS = [
    row(10_000, 100_000, 384, (1, None)),
    row(1000, 1_000_000, 384),
    row(3000, 30_000, 1536),
    Row(
        "INC's protocol: 5 galleries, the published grid",
        protocol_ours,
        protocol_baseline,
        (15, None),
    ),
]
