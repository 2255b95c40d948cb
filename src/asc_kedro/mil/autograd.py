"""Training any `nn.Module` through autograd, on the schedule that the poolings follow."""

from collections.abc import Callable
from itertools import product

import torch
from torch import Tensor, nn

from asc_kedro.bags.interpolation import Augmentation
from asc_kedro.methods.method import Seeds
from asc_kedro.mil.examples import Examples
from asc_kedro.mil.networks import Network
from asc_kedro.mil.population import BETAS
from asc_kedro.mil.settings import Training
from asc_kedro.mil.trainer import Schedule, plan
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.progress import progress


def train_networks(
    module_class: type[nn.Module],
    examples: Examples,
    augmentation: Augmentation,
    seeds: Seeds,
    training: Training,
    device: Device,
) -> list[Network]:
    """Train one network for each row of bounds, or for each seed, in turn and in fp32."""
    members, slides = list(product(augmentation.bounds, seeds)), len(examples.sizes)
    networks = []
    with progress("Training", len(members) * training.steps(slides)) as advance:
        for bounds, seed in members:
            schedule = plan(slides, augmentation._replace(bounds=bounds[None]), seed, training)
            with torch.random.fork_rng([device.name] if device.is_gpu else []), torch.enable_grad():
                torch.random.default_generator.manual_seed(seed)
                if device.is_gpu:
                    torch.cuda.manual_seed(seed)
                outputs = len(examples.task.outputs)
                networks.append(Network(module_class, examples.width, outputs, device.name))
                _follow(schedule, networks[-1], examples, training, advance)
    return networks


def _follow(
    schedule: Schedule,
    network: Network,
    examples: Examples,
    training: Training,
    advance: Callable[[int], None],
) -> None:
    """A network's own loss is added to the task's."""
    task, like, weights = examples.task, examples.tiles(0), list(network.module.parameters())
    terms = like.new_tensor(task.loss_terms(examples.targets))
    sides = like.new_tensor(task.sides(examples.targets))
    optimiser = torch.optim.Adam(weights, 0, BETAS, weight_decay=training.weight_decay, fused=True)
    for step, slide in enumerate(schedule.slides.tolist()):
        bag = _augmented(schedule, step, examples)
        logits, _, extra = network(bag, examples.coords(slide), sides[slide])
        # A task gives its loss's gradient, and this sum has the same one.
        loss = (logits * task.gradient(logits.detach(), *terms[slide])).mean()
        optimiser.zero_grad()
        (loss if extra is None else loss + extra).backward()
        optimiser.param_groups[0]["lr"] = float(schedule.rates[step])
        optimiser.step()
        advance(1)
    if not all(weight.isfinite().all() for weight in weights):
        raise UserError(
            f"Training {network.name} gave weights that are not numbers. Lower mil.learning_rate, "
            "or look for a division by zero in the network."
        )


def _augmented(schedule: Schedule, step: int, examples: Examples) -> Tensor:
    slide, magnitude = int(schedule.slides[step]), float(schedule.magnitudes[step, 0])
    bag = examples.tiles(slide)
    if magnitude:
        bag = bag.lerp(examples.tiles(slide, int(schedule.views[step])), magnitude)
    if schedule.drifts is None:
        return bag
    amounts = bag.new_tensor(schedule.drifts[step])
    return bag + amounts @ examples.moves(slide, amounts.shape[1])
