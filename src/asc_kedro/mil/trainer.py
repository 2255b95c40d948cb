"""Training populations with TrivialInterpolate."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from asc_kedro.bags.interpolation import Augmentation, draw_drifts
from asc_kedro.bags.padding import padded_size
from asc_kedro.methods.method import Seeds
from asc_kedro.mil.examples import Examples
from asc_kedro.mil.graphs import GraphedStep
from asc_kedro.mil.layers import Weights
from asc_kedro.mil.poolings import POOLINGS
from asc_kedro.mil.population import Population
from asc_kedro.mil.settings import Training
from asc_kedro.mil.start import tile_start
from asc_kedro.runtime.arrays import Floats, Integers
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.progress import progress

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
    examples: Examples, augmentation: Augmentation, seeds: Seeds, training: Training, device: Device
) -> list[Weights]:
    """Train one member for each row of bounds, or for each seed, as it would train alone.

    Either the rows or the seeds must be one.
    """
    bounds, outputs = augmentation.bounds, len(examples.task.outputs)
    count = len(bounds) * len(seeds)
    if not device.is_gpu and count * np.mean(examples.sizes) * examples.width < TINY_STEP:
        device = Device(device.name)
    pooling, orthogonal = POOLINGS[training.model], training.start == "orthogonal"
    shared = tile_start(examples) if training.start == "contrast" else {}
    groups = np.array_split(np.arange(count), math.ceil(count / members_at_once(examples, device)))
    members = []
    with progress("Training", len(groups) * training.steps(len(examples.sizes))) as advance:
        for group in groups:
            group_seeds = seeds if len(seeds) == 1 else [seeds[member] for member in group]
            within = (
                augmentation._replace(bounds=bounds[group]) if len(seeds) == 1 else augmentation
            )
            starts = [pooling.start(examples.width, outputs, s, orthogonal) for s in group_seeds]
            start = {
                name: torch.cat([drawn[name] for drawn in starts]) for name in starts[0]
            } | shared
            population = Population(
                pooling, examples.task, start, len(group), training.weight_decay, device
            )
            schedules = [plan(len(examples.sizes), within, seed, training) for seed in group_seeds]
            follow(schedules, population, examples, device, advance)
            weights = population.weights
            members += [
                {name: weights[name][i : i + 1] for name in weights} for i in range(len(group))
            ]
    return members


@torch.inference_mode()
def follow(
    schedules: Sequence[Schedule],
    population: Population,
    examples: Examples,
    device: Device,
    advance: Callable[[int], None],
) -> None:
    """Take the steps of one schedule that all members share, or of one for each.

    Nothing is read back, so a GPU never waits for Python.
    """
    labels = examples.task.loss_terms(examples.targets).reshape(len(examples.sizes), -1)
    table = np.hstack(
        [
            schedules[0].rates[:, None],
            *(schedule.magnitudes for schedule in schedules),
            *(labels[schedule.slides] for schedule in schedules),
        ]
    )
    rows = torch.from_numpy(table).to(device.name, torch.promote_types(device.dtype, torch.float32))
    visits = np.stack([schedule.slides for schedule in schedules], 1).tolist()
    views = np.stack([s.views * s.magnitudes.any(1) for s in schedules], 1).tolist()
    padding, largest = examples.log_weights(device), padded_size(max(examples.sizes))
    step = GraphedStep(population.step, largest) if device.is_gpu else population.step
    drifts = [torch.from_numpy(s.drifts).to(device.name) for s in schedules if s.drifts is not None]
    if drifts:
        moves = [examples.moves(slide, drifts[0].shape[2]) for slide in range(len(examples.sizes))]
    for index, (slides, view) in enumerate(zip(visits, views, strict=True)):
        original = strong = _stacked([examples.view(slide, 0) for slide in slides])
        if any(view):
            strong = _stacked(list(map(examples.view, slides, view)))
        drift = [amounts[index] @ moves[slide] for amounts, slide in zip(drifts, slides)]  # noqa: B905
        empty = _stacked([padding[slide] for slide in slides], -torch.inf)
        step(original, strong, empty, rows[index], *([torch.cat(drift)] if drift else []))
        advance(1)


def _stacked(bags: list[Tensor], fill: float = 0) -> Tensor:
    """Pad the members' bags to the longest. A bag that all share stays as it is."""
    return bags[0] if len(bags) == 1 else pad_sequence(bags, batch_first=True, padding_value=fill)


def members_at_once(examples: Examples, device: Device) -> int:
    """Count the members that fit in free memory, and on a CPU in its cache."""
    tile_bytes = examples.width * device.dtype.itemsize
    member_bytes = (max(examples.sizes) + 2048) * (tile_bytes + 1024 * device.dtype.itemsize)
    count = device.free_memory() // 3 // member_bytes
    if not device.is_gpu:
        count = min(count, int(CPU_CACHE_BYTES / (np.mean(examples.sizes) * tile_bytes)))
    return max(1, count)
