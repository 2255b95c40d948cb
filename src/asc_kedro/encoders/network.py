"""A network, wrapped to take tiles as they are."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.transforms.v2.functional import center_crop, five_crop

from asc_kedro.encoders.libraries import Library, Reading, library
from asc_kedro.encoders.records import ARCHITECTURE, WEIGHTS, Architecture, Interpolation, Pooling
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.tensors import read_tensors, write_tensors

CROP_SHARE = 224 / 256
COLOURS = 3


class TileEncoder(nn.Module):
    """Shapes, in every method: images (batch, 3, side, side) in [0, 255]; result (batch, width)."""

    mean: Tensor
    std: Tensor

    def __init__(self, architecture: Architecture, network: Any) -> None:
        super().__init__()
        self.architecture, self.network = architecture, network
        self._input_dtype = torch.float32
        self._autocast_dtype: torch.dtype | None = None
        for name, values in {"mean": architecture.mean, "std": architecture.std}.items():
            self.register_buffer(name, 255 * torch.tensor(values)[:, None, None], persistent=False)

    @property
    def library(self) -> Library:
        return library(self.architecture.library)

    def forward(self, images: Tensor) -> Tensor:
        """Embed tiles as a bag holds them."""
        architecture, size = self.architecture, self.architecture.input_size
        if architecture.crops == "whole":
            return self.whole(images)
        side = architecture.resize or round(size / CROP_SHARE)
        images = resized(images, side, architecture.interpolation)
        if architecture.crops == "centre":
            return self.embed(center_crop(images, [size]))
        return torch.stack([self.embed(crop) for crop in five_crop(images, [size])]).mean(0)

    def whole(self, images: Tensor) -> Tensor:
        size, interpolation = self.architecture.input_size, self.architecture.interpolation
        return self.embed(resized(images, size, interpolation))

    def embed(self, images: Tensor) -> Tensor:
        """Embed images at the size that they have. The result is on the device that they are on."""
        inputs, mixed = self.normalise(images), self._autocast_dtype
        with torch.autocast(inputs.device.type, mixed) if mixed else nullcontext():
            reading = self.library.read(self.network, inputs, self.architecture)
        return pool(reading, self.architecture.pooling).float().to(images.device)

    def normalise(self, images: Tensor) -> Tensor:
        return ((images.to(self.mean.device) - self.mean) / self.std).to(self._input_dtype)

    def place(self, device: Device, precise: bool = False) -> Self:
        """Move to the device, and take its precision unless the weights must stay `precise`."""
        if not precise:
            self.network.requires_grad_(False)
            self._lower_precision(device)
        self.to(device.name if precise else device.embedder)
        self.library.speed_up(self.network, self.architecture, device, frozen=not precise)
        return self

    def _lower_precision(self, device: Device) -> None:
        wanted, half = self.architecture.precision, device.half
        if half is None or wanted == "fp32":
            return
        if wanted == "bf16" and half == torch.bfloat16:
            self.network.to(half)
            self._input_dtype = half
            return
        # A CPU multiplies only bf16 quickly.
        self._autocast_dtype = torch.float16 if wanted == "fp16" and device.is_gpu else half
        for module in self.network.modules():
            if type(module) is nn.Conv2d:
                # Convolutions are a third faster in this layout.
                module.weight.data = module.weight.contiguous(memory_format=torch.channels_last)
            if type(module) is nn.Conv2d and module.in_channels == COLOURS:
                # Rounding the pixels themselves does the most harm, and saves the least time.
                exact = torch.autocast(device.embedder, enabled=False)
                module.forward = exact(module.forward)  # type: ignore[method-assign]
            elif type(module) in (nn.Linear, nn.Conv2d):
                # Autocast would round these weights in the same way, but again for every batch.
                module.to(self._autocast_dtype)

    def save(self, folder: Path) -> None:
        self.architecture.write(folder / ARCHITECTURE)
        write_tensors(folder / WEIGHTS, self.library.weights(self.network))

    @classmethod
    def load(cls, folder: Path, **arguments: Any) -> "TileEncoder":
        """`arguments` change how the network is built, but not what is saved of it."""
        architecture = Architecture.read(folder / ARCHITECTURE)
        built = architecture.model_copy(update={"arguments": architecture.arguments | arguments})
        network = library(architecture.library).restore(built, read_tensors(folder / WEIGHTS))
        return cls(architecture, network).eval()


def pool(reading: Reading, pooling: Pooling) -> Tensor:
    """Make one embedding of each image's tokens."""
    tokens, prefix, pooled = reading
    if pooling == "model":
        if pooled is not None and pooled.ndim == 2:
            return pooled
        pooling = "cls" if prefix else "mean"
    if pooling == "mean":
        return tokens[:, prefix:].mean(1)
    if not prefix:
        raise UserError(
            f"backbone.pooling is {pooling}, but the encoder has no class token. Use mean."
        )
    if pooling == "cls":
        return tokens[:, 0]
    return torch.cat([tokens[:, 0], tokens[:, prefix:].mean(1)], 1)


def resized(images: Tensor, size: int, interpolation: Interpolation = "bilinear") -> Tensor:
    """Resize as Pillow does, with which encoders' makers prepare their tiles."""
    if images.shape[-1] == size:
        return images
    if interpolation == "bilinear":
        return functional.interpolate(images, size, mode="bilinear", antialias=True)
    # Pillow resizes the rows and then the columns, to whole pixel values each time.
    for shape in ((images.shape[-2], size), (size, size)):
        images = functional.interpolate(images, shape, mode="bicubic", antialias=True)
        images = images.round_().clamp_(0, 255)
    return images
