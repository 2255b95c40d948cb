"""An objective with its optimiser: one step, and its state in a file."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from asc_kedro.augment.operations import to_images
from asc_kedro.encoders.network import TileEncoder
from asc_kedro.encoders.training.batch import Batch
from asc_kedro.encoders.training.dino import Dino
from asc_kedro.encoders.training.distil import Distil
from asc_kedro.encoders.training.mae import Mae
from asc_kedro.encoders.training.objective import Objective
from asc_kedro.encoders.training.plan import Plan
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.memory import reduced
from asc_kedro.runtime.tensors import read_tensors, write_tensors

WARM_UP = 0.1
WEIGHT_DECAY = 0.04
MAX_GRADIENT = 3.0
SMALLEST_PART = 4
HEAD_RATE = 10
"""Heads start from nothing, so they learn this much faster than the encoder."""


class Trainer:
    """Networks stay in evaluation mode: no dropout, and batch norms keep their statistics."""

    def __init__(self, start: Path, plan: Plan, device: Device) -> None:
        # A Mac's GPU only embeds, and its CPU is slow in fp16.
        device = Device() if device.mps else device
        self.plan, self._device, self.done = plan, device, 0
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(plan.seed)
            self.objective = _objective(start, plan, device).to(device.name).eval()
        self._optimiser = torch.optim.AdamW(_groups(self.objective), fused=True)
        self._weights = [w for group in self._optimiser.param_groups for w in group["params"]]
        # Without scaling, small gradients would vanish in fp16.
        self._scaler = torch.amp.GradScaler(device.name, enabled=device.fp16)
        self._generator = torch.Generator(device.name)
        self.curves: dict[str, Tensor] = {}

    def step(self, pixels: Tensor) -> None:
        """Take the next step on uint8 tiles. Nothing is read back from the device."""
        plan = self.plan
        key = np.random.SeedSequence([plan.seed, self.done]).generate_state(1)[0]
        images = to_images(pixels, self._device.name)
        batch = Batch(images, self.done, plan.steps, self._generator.manual_seed(int(key)))
        warm = min(1, (self.done + 1) / (WARM_UP * plan.steps))
        rate = plan.learning_rate * warm * (1 + math.cos(math.pi * batch.elapsed)) / 2
        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["speed"]
        losses = self._accumulate(batch)
        self._scaler.unscale_(self._optimiser)
        nn.utils.clip_grad_norm_(self._weights, MAX_GRADIENT, foreach=True)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._optimiser.zero_grad()
        self.objective.after_step(batch)
        for name, loss in losses.items():
            self.curves.setdefault(name, loss.new_zeros(plan.steps))[self.done] = loss
        self.done += 1

    def _accumulate(self, batch: Batch) -> dict[str, Tensor]:
        """Add up the gradient: in one part, or in several once memory has run out."""
        count = len(batch.images)
        parts = batch.images.tensor_split(max(1, count // max(SMALLEST_PART, reduced(count))))
        totals: dict[str, Tensor] = {}
        for images in parts:
            losses = self.objective.losses(replace(batch, images=images))
            self._scaler.scale(torch.stack(list(losses.values())).sum() / len(parts)).backward()
            for name, loss in losses.items():
                totals[name] = totals.get(name, 0) + loss.detach() / len(parts)
        return totals

    def save(self, path: Path) -> None:
        tensors = {f"objective/{k}": v for k, v in self.objective.state_dict().items()}
        tensors |= {f"curves/{name}": curve for name, curve in self.curves.items()}
        for index, state in self._optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": value for name, value in state.items()}
        tensors |= {f"scaler/{k}": torch.tensor(v) for k, v in self._scaler.state_dict().items()}
        write_tensors(path, {**tensors, "progress/done": torch.tensor(self.done)})

    def restore(self, path: Path) -> None:
        parts: dict[str, dict[str, Tensor]] = {}
        for key, tensor in read_tensors(path, self._device.name).items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = tensor.clone()
        self.objective.load_state_dict(parts.pop("objective"))
        self.curves, self.done = parts.pop("curves"), int(parts.pop("progress")["done"])
        self._scaler.load_state_dict({k: v.item() for k, v in parts.pop("scaler", {}).items()})
        state = {int(index): values for index, values in parts.items()}
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": state})


def _objective(start: Path, plan: Plan, device: Device) -> Objective:
    student = TileEncoder.load(start)
    if plan.objective == "dino" and hasattr(student.network, "dynamic_img_size"):
        student = TileEncoder.load(start, dynamic_img_size=True)
    student.place(device, precise=True)
    if plan.objective == "dino":
        return Dino(student, device, plan.augment, plan.asc_from)
    if plan.objective == "mae":
        return Mae(student, device)
    assert plan.augment
    return Distil(student, device, plan.augment)


def _groups(objective: Objective) -> list[dict[str, object]]:
    groups: dict[tuple[int, float], list[Tensor]] = {}
    for name, weight in objective.named_parameters():
        if weight.requires_grad:
            speed = 1 if name.startswith("student.") else HEAD_RATE
            groups.setdefault((speed, WEIGHT_DECAY * (weight.ndim in (2, 4))), []).append(weight)
    return [{"params": ws, "speed": key[0], "weight_decay": key[1]} for key, ws in groups.items()]
