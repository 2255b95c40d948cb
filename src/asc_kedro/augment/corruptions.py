"""CAMELYON16-C's nine corruptions, at five severities. The pen marks and bubbles are our own drawing."""

import io
from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image

from asc_kedro.runtime.arrays import Floats, Pixels

SIDE = 224
"""Lengths below are for a tile of this many pixels."""
SEVERITIES = 5
OPACITY = (0.1, 0.3, 0.5, 0.7, 0.9)
INKS = ((20, 40, 150), (20, 110, 70), (25, 25, 30))

Rng = np.random.Generator


def pixelate(tile: Pixels, severity: int, rng: Rng) -> Pixels:
    small = max(1, int(len(tile) * (0.6, 0.5, 0.4, 0.3, 0.25)[severity]))
    box = Image.Resampling.BOX
    return np.asarray(Image.fromarray(tile).resize((small, small), box).resize(tile.shape[:2], box))


def jpeg(tile: Pixels, severity: int, rng: Rng) -> Pixels:
    Image.fromarray(tile).save(
        buffer := io.BytesIO(), "JPEG", quality=(25, 18, 15, 10, 7)[severity]
    )
    return np.asarray(Image.open(buffer))


def defocus(tile: Pixels, severity: int, rng: Rng) -> Pixels:
    radius = (3, 4, 6, 8, 10)[severity] * len(tile) / SIDE
    offsets = np.arange(-int(radius) - 1, int(radius) + 2)
    return _filtered(tile, (radius + 0.5 - np.hypot(offsets, offsets[:, None])).clip(0, 1))


def motion(tile: Pixels, severity: int, rng: Rng) -> Pixels:
    """Smear to one side along a line within 45 degrees of the horizontal, fading as a Gaussian."""
    radius, sigma = (
        np.array(((10, 3), (15, 5), (15, 8), (15, 12), (20, 15))[severity]) * len(tile) / SIDE
    )
    reach, angle = int(2 * radius), np.radians(rng.uniform(-45, 45))
    steps, kernel = np.arange(reach + 1), np.zeros((2 * reach + 1,) * 2)
    rows, columns = (
        reach + np.rint(steps * part).astype(int) for part in (np.sin(angle), np.cos(angle))
    )
    np.add.at(kernel, (rows, columns), np.exp(-0.5 * (steps / sigma) ** 2))
    return _filtered(tile, kernel)


def brightness(tile: Pixels, severity: int, rng: Rng) -> Pixels:
    return _shifted(tile, (0, 0, 0.05 * (severity + 1)))


def saturation(tile: Pixels, severity: int, rng: Rng) -> Pixels:
    return _shifted(tile, (0, 0.05 * (severity + 1), 0))


def hue(tile: Pixels, severity: int, rng: Rng) -> Pixels:
    return _shifted(tile, (360 * 0.02 * (severity + 1), 0, 0))


def pen_mark(tile: Pixels, severity: int, rng: Rng) -> Pixels:
    side, cover = len(tile), np.zeros(tile.shape[:2], np.uint8)
    stroke = np.stack([np.linspace(0, side, 4), rng.uniform(0.2, 0.8, 4) * side], 1)[
        :, rng.permutation(2)
    ]
    cv2.polylines(
        cover,
        [stroke.astype(np.int32)],
        False,
        (255,),
        max(1, side * (severity + 1) // 12),
        cv2.LINE_AA,
    )
    return _overlaid(tile, INKS[rng.integers(len(INKS))], OPACITY[severity] * cover / 255)


def bubble(tile: Pixels, severity: int, rng: Rng) -> Pixels:
    """Draw a pale disc with a dark rim."""
    side, (x, y) = len(tile), rng.uniform(0.25, 0.75, 2)
    across = np.linspace(0, 1, side)
    edge = np.hypot(across - x, across[:, None] - y) - (0.2 + 0.06 * severity)
    pale = _overlaid(tile, (235, 235, 235), OPACITY[severity] * (edge < 0))
    return _overlaid(pale, (40, 40, 40), OPACITY[severity] * np.exp(-((edge / 0.02) ** 2)))


CORRUPTIONS: tuple[Callable[[Pixels, int, Rng], Pixels], ...] = (
    *(pixelate, jpeg, defocus, motion, brightness, saturation, hue, pen_mark, bubble),
)


def corrupt(tile: Pixels, rng: Rng) -> Pixels:
    """Apply one corruption at one severity, both drawn uniformly."""
    return CORRUPTIONS[rng.integers(len(CORRUPTIONS))](tile, int(rng.integers(SEVERITIES)), rng)


def _filtered(tile: Pixels, kernel: Floats) -> Pixels:
    return np.asarray(cv2.filter2D(tile, -1, kernel / kernel.sum()), np.uint8)


def _shifted(tile: Pixels, shift: tuple[float, float, float]) -> Pixels:
    hsv = np.asarray(cv2.cvtColor(tile / np.float32(255), cv2.COLOR_RGB2HSV), np.float32)
    hsv += shift
    hsv[..., 0] %= 360
    hsv[..., 1:] = hsv[..., 1:].clip(0, 1)
    return (
        np.asarray(255 * cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)).round().clip(0, 255).astype(np.uint8)
    )


def _overlaid(tile: Pixels, colour: tuple[int, int, int], opacity: Floats) -> Pixels:
    return (
        np.asarray(tile + opacity[..., None] * (np.array(colour) - tile)).round().astype(np.uint8)
    )
