"""A timm network, wrapped to take tiles as they are."""

from pathlib import Path
from typing import Any, Self

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from asc_kedro.encoders.records import ARCHITECTURE, WEIGHTS, Architecture
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.tensors import read_tensors, write_tensors


class TileEncoder(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, architecture: Architecture, network: Any) -> None:
        super().__init__()
        self.architecture, self.network, self._dtype = architecture, network, torch.float32
        for name, values in {"mean": architecture.mean, "std": architecture.std}.items():
            self.register_buffer(name, 255 * torch.tensor(values)[:, None, None], persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        """Shapes: images (batch, 3, side, side), floats in [0, 255]; result (batch, width)."""
        size = self.architecture.input_size
        if images.shape[-1] != size:
            images = functional.interpolate(images, size, mode="bilinear", antialias=True)
        embeddings: Tensor = self.network(((images - self.mean) / self.std).to(self._dtype))
        return embeddings.float()

    def place(self, device: Device, trainable: bool = False) -> Self:
        """Move to the device. Weights that will not be trained also take its precision."""
        self.to(device.name).train(trainable).requires_grad_(trainable)
        if not trainable:
            self._dtype = device.dtype
            self.network.to(device.dtype)
        for module in self.modules():
            if (
                hasattr(module, "fused_attn")
                and not device.is_gpu
                and device.dtype == torch.bfloat16
            ):
                # PyTorch's fused CPU kernel is several times slower in bf16 than two products.
                module.fused_attn = False  # type: ignore[assignment]
        return self

    def save(self, folder: Path) -> None:
        self.architecture.write(folder / ARCHITECTURE)
        write_tensors(folder / WEIGHTS, self.network.state_dict())

    @classmethod
    def load(cls, folder: Path) -> "TileEncoder":
        architecture = Architecture.read(folder / ARCHITECTURE)
        network = timm.create_model(architecture.name, **architecture.arguments)
        network.load_state_dict(read_tensors(folder / WEIGHTS))
        return cls(architecture, network).eval()
