"""Making an encoder consistent without changing what it knows."""

import copy

import torch
from torch import Tensor

from asc_kedro.augment.settings import OperationSettings
from asc_kedro.encoders.network import TileEncoder
from asc_kedro.encoders.training.batch import Batch
from asc_kedro.encoders.training.losses import anchor_loss, error_loss
from asc_kedro.encoders.training.objective import Objective
from asc_kedro.runtime.device import Device

ERROR_WEIGHT = 3


class Distil(Objective):
    """Holds both ends of each operation to a frozen copy's, and straightens the path between."""

    def __init__(self, student: TileEncoder, device: Device, augment: OperationSettings) -> None:
        super().__init__(student, device)
        self._augment = augment
        self.frozen = copy.deepcopy(student).place(device)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        ends, between, magnitude = batch.severities(self._augment)
        frozen = self.frozen.whole(ends).unflatten(0, (2, -1))
        with self.device.autocast():
            own = self.student.whole(torch.cat([ends, between])).unflatten(0, (3, -1))
        error = error_loss(own[2], own[:2], magnitude, len(self._augment.operations))
        return {"anchor": anchor_loss(own[:2], frozen), "error": ERROR_WEIGHT * error}
