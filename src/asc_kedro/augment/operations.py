"""Applying an operation by name."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from asc_kedro.augment import colour, geometry, stain
from asc_kedro.augment.settings import Fill, Operation, OperationSettings
from asc_kedro.runtime.arrays import Pixels

GEOMETRIC: dict[Operation, Callable[[Tensor, Tensor, Fill], Tensor]] = {
    "ShearX": partial(geometry.shear, axis=0),
    "ShearY": partial(geometry.shear, axis=1),
    "TranslateX": partial(geometry.translate, axis=0),
    "TranslateY": partial(geometry.translate, axis=1),
    "Rotate": geometry.rotate,
}
PHOTOMETRIC: dict[Operation, Callable[[Tensor, Tensor], Tensor]] = {
    "Solarize": colour.solarize,
    "Contrast": colour.contrast,
    "Color": colour.colour,
    "Brightness": colour.brightness,
    "Sharpness": colour.sharpness,
    "Haematoxylin": partial(stain.stain, which=0),
    "Eosin": partial(stain.stain, which=1),
    "Hue": stain.hue,
    "Blur": stain.blur,
}


def apply(
    images: Tensor, operation: Operation, magnitude: Tensor | float, settings: OperationSettings
) -> Tensor:
    """Apply one operation at magnitudes in [0, 1]. Magnitude 0 leaves an image as it is.

    Shapes: images and result (batch, 3, side, side), floats in [0, 255]; magnitude (batch,) or one.
    """
    level = images.new_ones(len(images)) * magnitude * settings.sign(operation)
    if operation in GEOMETRIC:
        return GEOMETRIC[operation](images, level, settings.fill)
    return PHOTOMETRIC[operation](images, level)


def staged(pixels: Pixels, device: str) -> Tensor:
    """Put tiles where a GPU can fetch them while Python goes on. It is a copy, so do it in the background."""
    tiles = torch.from_numpy(pixels)
    return tiles.pin_memory() if device.startswith("cuda") else tiles


def to_images(pixels: Pixels | Tensor, device: str = "cpu") -> Tensor:
    """Send uint8 tiles, (batch, side, side, 3), to the device in the form that operations take."""
    tiles = torch.as_tensor(pixels).to(device, non_blocking=True).permute(0, 3, 1, 2)
    return tiles.to(torch.float32, memory_format=torch.contiguous_format)


def to_pixels(images: Tensor) -> Pixels:
    return images.round().clamp(0, 255).permute(0, 2, 3, 1).to("cpu", torch.uint8).numpy()
