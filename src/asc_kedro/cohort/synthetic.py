"""Painting synthetic H&E-like tissue, and saving it as a pyramidal slide."""

from pathlib import Path

import cv2
import numpy as np
import tifffile

from asc_kedro.runtime.arrays import Floats, Mask, Pixels
from asc_kedro.slides.stains import STAINS

GLASS = 244
HAEMATOXYLIN, EOSIN, _ = STAINS.astype(np.float32)


def blob(centre: Floats, radius: float, rng: np.random.Generator) -> Floats:
    """Outline a rounded, irregular shape as (vertices, 2)."""
    angle = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    wobble = sum(rng.uniform(0, 0.1) * np.sin(k * angle + rng.uniform(0, 6.3)) for k in (2, 3, 4))
    return np.asarray(centre + (radius * (1 + wobble) * np.stack([np.cos(angle), np.sin(angle)])).T)


def fill(outlines: list[Floats], side: int) -> Mask:
    canvas = np.zeros((side, side), np.uint8)
    for outline in outlines:
        cv2.fillPoly(canvas, [outline.round().astype(np.int32)], (1,))
    return canvas > 0


def paint(tissue: Mask, lesion: Mask, follicle: Mask, rng: np.random.Generator) -> Pixels:
    """Paint nuclei on stroma, with a stain and a cell size of the slide's own.

    A lesion's nuclei are larger and more elongated. A follicle's are as large, but round.
    """
    side = len(tissue)
    crowding, scale = _noise(side, 90, rng), rng.uniform(0.9, 1.1)
    nuclei = np.zeros((side, side), np.float32)
    for x, y in rng.integers(side, size=(side * side // 70, 2)).tolist():
        large = lesion[y, x] or follicle[y, x]
        if not tissue[y, x] or rng.random() > (0.42 if large else 0.55) + 0.15 * crowding[y, x]:
            continue
        radius = scale * rng.lognormal(
            np.log(3.3 if large else 2.6), 0.25 if lesion[y, x] else 0.16
        )
        stretch = rng.uniform(1.1, 1.5) if lesion[y, x] else rng.uniform(1, 1.25)
        shape = (x, y), (2 * radius * stretch, 2 * radius / stretch), rng.uniform(0, 180)
        cv2.ellipse(nuclei, shape, (rng.uniform(0.7, 1.3),), -1)
    haematoxylin = cv2.GaussianBlur(nuclei, (0, 0), 0.8) * (1 + 0.2 * _noise(side, 2, rng)) + 0.1
    eosin = (0.42 + 0.08 * _noise(side, 5, rng) + 0.06 * _noise(side, 40, rng)).clip(0.05)
    density = haematoxylin[..., None] * HAEMATOXYLIN * rng.uniform(0.9, 1.7)
    density = density + eosin[..., None] * EOSIN * rng.uniform(0.7, 1.4)
    return np.asarray(GLASS * np.exp(-density.clip(0) * tissue[..., None]), np.uint8)


def write_slide(
    path: Path, pixels: Pixels, mpp: float, downsamples: tuple[int, ...] = (1, 4)
) -> None:
    """Save a JPEG-tiled pyramidal TIFF."""
    with tifffile.TiffWriter(path) as tiff:
        for step in downsamples:
            size = pixels.shape[1] // step, pixels.shape[0] // step
            tiff.write(
                cv2.resize(pixels, size, interpolation=cv2.INTER_AREA),
                tile=(256, 256),
                compression="jpeg",
                compressionargs={"level": 85},
                resolution=(1e4 / mpp / step,) * 2,
                resolutionunit="CENTIMETER",
                subfiletype=int(step > 1),
                metadata=None,
            )


def _noise(side: int, grain: int, rng: np.random.Generator) -> Floats:
    coarse = rng.standard_normal((side // grain + 2,) * 2, np.float32)
    return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC))
