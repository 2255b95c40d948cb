"""Operations that move pixels. They follow PIL's bilinear `Image.transform`."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from asc_kedro.augment.settings import Fill

SHEAR = 0.3
TRANSLATION = 150 / 256
ROTATION = math.radians(30)


def shear(images: Tensor, level: Tensor, fill: Fill, axis: int) -> Tensor:
    """Shear along x (axis 0) or y (axis 1), holding the top left corner still."""
    matrix = _identity(level)
    matrix[:, axis, 1 - axis] = matrix[:, axis, 2] = SHEAR * level
    return warp(images, matrix, fill)


def translate(images: Tensor, level: Tensor, fill: Fill, axis: int) -> Tensor:
    matrix = _identity(level)
    matrix[:, axis, 2] = 2 * TRANSLATION * level
    return warp(images, matrix, fill)


def rotate(images: Tensor, level: Tensor, fill: Fill) -> Tensor:
    """Rotate anticlockwise about the centre."""
    matrix, angle = _identity(level), ROTATION * level
    matrix[:, 0, 0] = matrix[:, 1, 1] = angle.cos()
    matrix[:, 0, 1], matrix[:, 1, 0] = -angle.sin(), angle.sin()
    return warp(images, matrix, fill)


def warp(images: Tensor, matrix: Tensor, fill: Fill, size: int | None = None) -> Tensor:
    """Sample each square image where its matrix sends the output's pixels, both within [-1, 1].

    Shapes: images (batch, 3, side, side); matrix (batch, 2, 3); result (batch, 3, size, size).
    """
    size = size or images.shape[-1]
    line = (torch.arange(size, device=images.device, dtype=images.dtype) + 0.5) * (2 / size) - 1
    along_x, along_y, shift = matrix[:, None, None].unbind(-1)
    grid = along_x * line[:, None] + (along_y * line[:, None, None] + shift)
    padding = "reflection" if fill == "reflect" else "border"
    warped = functional.grid_sample(images, grid, padding_mode=padding, align_corners=False)
    if fill == "reflect":
        return warped
    uncovered = ((grid < -1) | (grid >= 1)).any(-1)[:, None]
    return warped.masked_fill_(uncovered, 255 if fill == "white" else 0)


def _identity(level: Tensor) -> Tensor:
    return torch.eye(2, 3, device=level.device, dtype=level.dtype).repeat(len(level), 1, 1)
