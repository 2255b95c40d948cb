"""Training populations with TrivialInterpolate."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from asc_kedro.bags.interpolation import Augmentation, draw_drifts
from asc_kedro.bags.padding import padded_size, paddings
from asc_kedro.mil.examples import Examples
from asc_kedro.mil.graphs import GraphedStep
from asc_kedro.mil.layers import Weights
from asc_kedro.mil.poolings import POOLINGS
from asc_kedro.mil.population import Population
from asc_kedro.mil.settings import Training
from asc_kedro.runtime.arrays import Floats, Integers
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.progress import progress
from asc_kedro.stats.loss import balancing_weights

CPU_CACHE_BYTES = 13 * 2**20
"""A CPU slows down once the members' copies of a bag outgrow its cache."""
TINY_STEP = 30_000
"""With fewer values in a step, starting a CPU's bf16 products takes longer than fp32 ones do."""


@dataclass(frozen=True)
class Schedule:
    """For each step: the slide, its view, each member's magnitude, the learning rate, and any drifts."""

    slides: Integers
    views: Integers
    magnitudes: Floats
    rates: Floats
    drifts: Floats | None = None


def plan(slides: int, augmentation: Augmentation, seed: int, training: Training) -> Schedule:
    """Draw a whole training. The seed alone decides the order and the draws that members share."""
    bounds, draw, drift = augmentation
    order, draws = np.random.default_rng(seed).spawn(2)
    visits = np.concatenate([order.permutation(slides) for _ in range(training.epochs_on(slides))])
    decay = (1 + np.cos(np.pi * np.arange(len(visits)) / len(visits))) / 2
    views, magnitudes = draw(bounds, len(visits), draws)
    drifts = draw_drifts(drift * bounds, len(visits), draws) if drift else None
    return Schedule(visits, views, magnitudes, training.learning_rate * decay, drifts)


def train(
    examples: Examples, augmentation: Augmentation, seed: int, training: Training, device: Device
) -> list[Weights]:
    """Train one member for each row of bounds, as it would train alone."""
    bounds = augmentation.bounds
    if not device.is_gpu and len(bounds) * np.mean(examples.sizes) * examples.width < TINY_STEP:
        device = Device(device.name)
    pooling = POOLINGS[training.model]
    outputs = examples.targets.shape[1]
    start = pooling.start(examples.width, outputs, seed, orthogonal=training.start == "orthogonal")
    if training.start == "contrast":
        start["tile.weight"] = contrast(examples)[None]
    groups = np.array_split(bounds, -(-len(bounds) // members_at_once(examples, device)))
    members = []
    with progress("Training", len(groups) * training.steps(len(examples.sizes))) as advance:
        for group in groups:
            population = Population(pooling, start, len(group), training.weight_decay, device)
            schedule = plan(
                len(examples.sizes), augmentation._replace(bounds=group), seed, training
            )
            follow(schedule, population, examples, device, advance)
            weights = population.weights
            members += [
                {name: weights[name][i : i + 1] for name in weights} for i in range(len(group))
            ]
    return members


@torch.inference_mode()
def follow(
    schedule: Schedule,
    population: Population,
    examples: Examples,
    device: Device,
    advance: Callable[[int], None] = lambda count: None,
) -> None:
    """Take the schedule's steps. Nothing is read back, so a GPU never waits for Python."""
    by_slide = np.hstack([examples.targets, balancing_weights(examples.targets)])
    table = np.hstack([schedule.rates[:, None], schedule.magnitudes, by_slide[schedule.slides]])
    rows = torch.from_numpy(table).to(device.name, torch.promote_types(device.dtype, torch.float32))
    views = np.where(schedule.magnitudes.any(1), schedule.views, 0).tolist()
    padding, largest = paddings(examples.sizes, device), padded_size(max(examples.sizes))
    step = GraphedStep(population.step, largest) if device.is_gpu else population.step
    if schedule.drifts is not None:
        drifts = torch.from_numpy(schedule.drifts).to(device.name)
        moves = [examples.moves(slide, drifts.shape[2]) for slide in range(len(examples.sizes))]
    for index, (slide, view) in enumerate(zip(schedule.slides.tolist(), views, strict=True)):
        original = examples.view(slide, 0)
        drift = () if schedule.drifts is None else (drifts[index] @ moves[slide],)
        strong = examples.view(slide, view) if view else original
        step(original, strong, padding[slide], rows[index], *drift)
        advance(1)


def contrast(examples: Examples) -> Tensor:
    """Point from each output's negative slides to its positive ones, at unit spread over tiles.

    From zero, the first critical tiles are arbitrary, and some seeds never recover from them.
    Shapes: result (width, outputs).
    """
    slides = range(len(examples.sizes))
    means = torch.stack([examples.mean(slide, 0) for slide in slides])
    signs = (2 * examples.targets - 1) * balancing_weights(examples.targets)
    direction = means.T @ means.new_tensor(signs)
    projected = torch.cat(
        [examples.view(slide, 0)[: examples.sizes[slide]].float() @ direction for slide in slides]
    )
    return (direction / projected.std(0).clamp(min=1e-6)).cpu()


def members_at_once(examples: Examples, device: Device) -> int:
    """Count the members that fit in free memory, and on a CPU in its cache."""
    tile_bytes = examples.width * device.dtype.itemsize
    member_bytes = (max(examples.sizes) + 2048) * (tile_bytes + 1024 * device.dtype.itemsize)
    count = device.free_memory() // 3 // member_bytes
    if not device.is_gpu:
        count = min(count, int(CPU_CACHE_BYTES / (np.mean(examples.sizes) * tile_bytes)))
    return max(1, count)
