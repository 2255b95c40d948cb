"""What the training loop asks of a method."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from asc_kedro.encoders.network import TileEncoder
from asc_kedro.encoders.training.batch import Batch
from asc_kedro.runtime.device import Device


class Objective(nn.Module, ABC):
    """Holds the `student` and all else that a checkpoint must keep."""

    def __init__(self, student: TileEncoder, device: Device) -> None:
        super().__init__()
        self.student, self.device = student, device

    @property
    def encoder(self) -> TileEncoder:
        """The network that training hands on."""
        return self.student

    @abstractmethod
    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Return the weighted parts of the loss."""

    def after_step(self, batch: Batch) -> None:
        """Update what gradients do not."""

    def width(self) -> int:
        size = self.student.architecture.input_size
        with torch.no_grad():
            return self.student.embed(self.student.mean.expand(1, 3, size, size)).shape[1]
