"""Operations that change colours. They follow PIL's `ImageEnhance` and `ImageOps`."""

import torch
from torch import Tensor
from torch.nn import functional

ENHANCEMENT = 0.9


def solarize(images: Tensor, level: Tensor) -> Tensor:
    """Invert the values at or above 256 (1 - level)."""
    return torch.where(images >= 256 * (1 - each(level)), 255 - images, images)


def contrast(images: Tensor, level: Tensor) -> Tensor:
    return _enhance(images, grey(images).mean((2, 3), keepdim=True).round(), level)


def colour(images: Tensor, level: Tensor) -> Tensor:
    return _enhance(images, grey(images), level)


def brightness(images: Tensor, level: Tensor) -> Tensor:
    return (images * (1 + ENHANCEMENT * each(level))).clamp_(0, 255)


def sharpness(images: Tensor, level: Tensor) -> Tensor:
    smooth = images.clone()
    around = functional.avg_pool2d(images, 3, stride=1, divisor_override=1)
    smooth[..., 1:-1, 1:-1] = (around + 4 * images[..., 1:-1, 1:-1]) / 13
    return _enhance(images, smooth, level)


def grey(images: Tensor) -> Tensor:
    red, green, blue = images.split(1, dim=1)
    return torch.mul(red, 0.299).add_(green, alpha=0.587).add_(blue, alpha=0.114)


def each(level: Tensor) -> Tensor:
    """Shape one value an image, (batch,), to act on all of that image's pixels."""
    return level[:, None, None, None]


def _enhance(images: Tensor, plain: Tensor, level: Tensor) -> Tensor:
    return torch.addcmul(images, images - plain, ENHANCEMENT * each(level)).clamp_(0, 255)
