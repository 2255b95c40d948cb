"""Operations that mimic another laboratory or scanner: stain strength, hue and focus."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from asc_kedro.augment.colour import each
from asc_kedro.slides.stains import STAINS

UNMIX = np.linalg.inv(STAINS)
STAIN_FACTOR = 2.0
HUE = 0.1
BLUR = 2 / 256


def stain(images: Tensor, level: Tensor, which: int) -> Tensor:
    """Multiply the amount of haematoxylin (0) or eosin (1) by 2 ** level, by colour deconvolution."""
    density = -((images + 1) / 256).log()
    amount = sum(float(UNMIX[c, which]) * density[:, c : c + 1] for c in range(3))
    added = torch.as_tensor(amount).clamp(min=0) * (STAIN_FACTOR ** each(level) - 1)
    fading = torch.cat([-float(own) * added for own in STAINS[which]], 1).exp()
    return ((images + 1) * fading - 1).clamp_(0, 255)


def hue(images: Tensor, level: Tensor) -> Tensor:
    """Turn the hue by a tenth of the circle at level 1."""
    angle, saturation, value = to_hsv(images)
    return from_hsv(angle + HUE * each(level), saturation, value)


def blur(images: Tensor, level: Tensor) -> Tensor:
    """Blur with a Gaussian whose sigma, at level 1, is 2 px of a 256 px tile."""
    widest = BLUR * images.shape[-1]
    radius = int(3 * widest) + 1
    offsets = torch.arange(-radius, radius + 1, device=images.device)
    kernel = (-0.5 * (offsets / (widest * level[:, None]).clamp(min=1e-3)) ** 2).softmax(1)
    return convolve(convolve(images, kernel[:, None]), kernel[:, :, None])


def convolve(images: Tensor, kernels: Tensor) -> Tensor:
    """Filter each image with its own kernel, (batch, height, width), of odd sides."""
    height, width = kernels.shape[1:]
    padded = functional.pad(images, (width // 2,) * 2 + (height // 2,) * 2, mode="replicate")
    weights = kernels.repeat_interleave(3, 0)[:, None]
    return functional.conv2d(padded.flatten(0, 1), weights, groups=len(weights)).view_as(images)


def to_hsv(images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return hue in turns, saturation in [0, 1] and value in [0, 255], each (batch, 1, side, side)."""
    red, green, blue = images.split(1, dim=1)
    value = images.amax(1, keepdim=True)
    chroma = value - images.amin(1, keepdim=True)
    others = torch.where(green == value, blue - red + 2 * chroma, red - green + 4 * chroma)
    sector = torch.where(red == value, green - blue, others) / chroma.clamp(min=1e-6)
    return sector / 6, chroma / value.clamp(min=1e-6), value


def from_hsv(angle: Tensor, saturation: Tensor, value: Tensor) -> Tensor:
    sector = (torch.cat([6 * angle + offset for offset in (5, 3, 1)], 1)) % 6
    return value * (1 - saturation * torch.minimum(sector, 4 - sector).clamp(0, 1))
