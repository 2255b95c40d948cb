"""DINO (Caron et al., 2021), with or without the ASC loss."""

import copy
import math

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import get_ema_multi_avg_fn

from asc_kedro.augment.settings import OperationSettings
from asc_kedro.encoders.network import TileEncoder
from asc_kedro.encoders.training.batch import Batch
from asc_kedro.encoders.training.losses import asc_loss, dino_loss
from asc_kedro.encoders.training.objective import Objective
from asc_kedro.runtime.device import Device

GLOBAL_CROPS, GLOBAL_AREA = 2, (0.4, 1.0)
LOCAL_CROPS, LOCAL_AREA, LOCAL_SHARE = 4, (0.1, 0.4), 96 / 224
HIDDEN, BOTTLENECK, PROTOTYPES = 1024, 256, 4096
CENTRE_MOMENTUM = 0.9


class Head(nn.Module):
    """Gives the cosine between a projected embedding and each prototype."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(
            nn.Linear(width, HIDDEN),
            nn.GELU(),
            nn.Linear(HIDDEN, HIDDEN),
            nn.GELU(),
            nn.Linear(HIDDEN, BOTTLENECK),
        )
        self.prototypes = nn.Parameter(torch.randn(PROTOTYPES, BOTTLENECK) / BOTTLENECK**0.5)

    def forward(self, embeddings: Tensor) -> Tensor:
        projected = functional.normalize(self.project(embeddings), dim=-1)
        return functional.linear(projected, functional.normalize(self.prototypes, dim=-1)).float()


class Dino(Objective):
    """The ASC loss joins once the share `asc_from` of the steps is done, if `augment` is given."""

    centre: Tensor

    def __init__(
        self,
        student: TileEncoder,
        device: Device,
        augment: OperationSettings | None,
        asc_from: float,
    ) -> None:
        super().__init__(student, device)
        self._augment, self._asc_from = augment, asc_from
        self.head = Head(self.width())
        self.teacher = copy.deepcopy(student).requires_grad_(False)
        self.teacher_head = copy.deepcopy(self.head).requires_grad_(False)
        self.register_buffer("centre", torch.zeros(PROTOTYPES))

    @property
    def encoder(self) -> TileEncoder:
        return self.teacher

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        size, count = self.student.architecture.input_size, len(batch.images)
        crops = [_crops(batch, GLOBAL_CROPS, GLOBAL_AREA, size)]
        if local := _local_size(self.student):
            crops.append(_crops(batch, LOCAL_CROPS, LOCAL_AREA, local))
        with self.device.autocast():
            student = self.head(torch.cat([self.student.embed(each) for each in crops]))
            teacher = self.teacher_head(self.teacher.embed(crops[0]))
        # An encoder that starts trained has a large mean from the first step on.
        self.centre.lerp_(teacher.mean(0), 1 - CENTRE_MOMENTUM if batch.step else 1)
        pair = student.unflatten(0, (-1, count)), teacher.unflatten(0, (-1, count))
        losses = {"dino": dino_loss(*pair, self.centre)}
        if self._augment:
            due = batch.elapsed >= self._asc_from
            losses["asc"] = self._asc(batch, self._augment) if due else student.new_zeros(())
        return losses

    def after_step(self, batch: Batch) -> None:
        # DINO's momentum of 0.996 would leave the teacher of a short run where it began.
        rate = min(0.5, max(0.004, 12 / batch.steps)) * (1 + math.cos(math.pi * batch.elapsed)) / 2
        get_ema_multi_avg_fn(decay=1 - rate)(
            [*self.teacher.parameters(), *self.teacher_head.parameters()],
            [*self.student.parameters(), *self.head.parameters()],
            batch.step,
        )

    def _asc(self, batch: Batch, augment: OperationSettings) -> Tensor:
        ends, between, magnitude = batch.severities(augment)
        with self.device.autocast():
            embedded = self.student.whole(between)
            original, strong = self.teacher.whole(ends).chunk(2)
        return asc_loss(embedded, original, strong, magnitude)


def _crops(batch: Batch, count: int, area: tuple[float, float], size: int) -> Tensor:
    return torch.cat([batch.distort(batch.crop(area, size)) for _ in range(count)])


def _local_size(encoder: TileEncoder) -> int | None:
    """Size the small crops in whole patches; None if the network takes one size only."""
    network, size = encoder.network, encoder.architecture.input_size
    patch: int | None = encoder.architecture.arguments.get("patch_size")
    if getattr(network, "dynamic_img_size", False):
        patch = network.patch_embed.patch_size[0]
    elif "img_size" in encoder.architecture.arguments:
        return None
    side = LOCAL_SHARE * size
    return patch * max(1, round(side / patch)) if patch else max(32, round(side))
