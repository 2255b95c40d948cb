"""One step's tiles, and the random views made of them on the device."""

from dataclasses import dataclass

import torch
from torch import Tensor

from asc_kedro.augment import colour, stain
from asc_kedro.augment.geometry import warp
from asc_kedro.augment.operations import apply
from asc_kedro.augment.settings import OperationSettings
from asc_kedro.encoders.network import resized


@dataclass(frozen=True)
class Batch:
    """Images (batch, 3, side, side). The generator is seeded by the step, so a step can be redone."""

    images: Tensor
    step: int
    steps: int
    generator: torch.Generator

    @property
    def elapsed(self) -> float:
        return self.step / self.steps

    def uniform(self, low: float = 0, high: float = 1, shape: tuple[int, ...] = ()) -> Tensor:
        """Draw for each image."""
        draws = self.images.new_empty((len(self.images), *shape))
        return draws.uniform_(low, high, generator=self.generator)

    def turned(self) -> Tensor:
        """Return the images in one of their eight orientations: tissue has no up."""
        return self.images.rot90(self.step % 4, (2, 3)).flip([3] if self.step // 4 % 2 else [])

    def severities(self, settings: OperationSettings) -> tuple[Tensor, Tensor, Tensor]:
        """Deal the operations out in turn, and apply each at m ~ U(0, 1) and at 1.

        Shapes: the ends (2 * batch, 3, side, side), originals first; those between; m (batch,).
        """
        original, magnitude = self.turned(), self.uniform()
        between, strong = torch.empty_like(original), torch.empty_like(original)
        count = len(settings.operations)
        for first in range(min(count, len(original))):
            own = slice(first, None, count)
            operation = settings.operations[(first + self.step) % count]
            between[own] = apply(original[own], operation, magnitude[own], settings)
            strong[own] = apply(original[own], operation, 1, settings)
        return torch.cat([original, strong]), between, magnitude

    def crop(self, area: tuple[float, float], size: int) -> Tensor:
        """Crop a random share of each image, in a random orientation."""
        side, aspect = self.uniform(*area).sqrt(), self.uniform(-0.14, 0.14).exp()
        half = torch.stack([side * aspect, side / aspect], 1).clamp(max=1)
        linear = torch.diag_embed(half * self.uniform(-1, 1, (2,)).sign())
        linear = torch.where(self.uniform(shape=(1, 1)) < 0.5, linear, linear.flip(2))
        centre = (1 - half) * self.uniform(-1, 1, (2,))
        # Sampling skips pixels when it shrinks, so shrink properly first.
        source = resized(self.images, min(self.images.shape[-1], int(size / area[0] ** 0.5)))
        return warp(source, torch.cat([linear, centre[..., None]], 2), "reflect", size)

    def distort(self, images: Tensor) -> Tensor:
        """Apply DINO's colour jitter, greying and blur."""
        jitter = self.uniform() < 0.8
        images = colour.brightness(images, jitter * self.uniform(-0.45, 0.45))
        images = colour.contrast(images, jitter * self.uniform(-0.45, 0.45))
        images = colour.colour(images, jitter * self.uniform(-0.22, 0.22))
        images = stain.hue(images, jitter * self.uniform(-1, 1))
        images = torch.where(colour.each(self.uniform()) < 0.2, colour.grey(images), images)
        return stain.blur(images, (self.uniform() < 0.5) * self.uniform())
