"""Copy a cohort, giving the slides of one split the look of another site.

Neither kind of shift is one of the operations that a study learns from: `lab` acts in CIELAB, and
`scanner` mixes the colour channels, bends each one's response, and compresses hard.

    python -m benchmarks.accuracy.stain_shift TABLE FOLDER lab|scanner SEED [SPLIT]
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from asc_kedro.cohort.synthetic import write_slide
from asc_kedro.slides.slide import open_slide

LAB_SPREAD = np.array([1.4, 1.0, 1.5])
"""The most that a slide is shifted: in log gamma on lightness, log chroma, and hue in radians."""
SITE_SHARE = 0.25
MIXING, BENDING, QUALITIES = 0.25, 0.5, (15, 40)


def lab(pixels: np.ndarray, site: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    amounts = LAB_SPREAD * (SITE_SHARE * site + rng.choice([-1, 1], 3) * rng.uniform(0.5, 1, 3))
    gamma, chroma, angle = np.exp(amounts[0]), np.exp(amounts[1]), amounts[2]
    image = cv2.cvtColor(pixels / np.float32(255), cv2.COLOR_RGB2Lab)
    image[..., 0] = 96 * (image[..., 0] / 96) ** gamma
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    image[..., 1:] = image[..., 1:] @ (chroma * turn).astype(np.float32)
    return _bytes(cv2.cvtColor(image, cv2.COLOR_Lab2RGB))


def scanner(pixels: np.ndarray, site: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    mixing = np.eye(3) + rng.uniform(-MIXING, MIXING, (3, 3))
    mixed = (pixels / 255 @ (mixing / mixing.sum(0))).clip(0, 1)
    bent = _bytes(mixed ** np.exp(BENDING * (site + rng.uniform(-1, 1, 3))))
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(*QUALITIES))]
    return cv2.imdecode(cv2.imencode(".jpg", bent, quality)[1], cv2.IMREAD_COLOR)


def _bytes(image: np.ndarray) -> np.ndarray:
    return (255 * image).round().clip(0, 255).astype(np.uint8)


SHIFTS = {"lab": lab, "scanner": scanner}


def main(table: str, folder: str, kind: str, seed: str, split: str = "test") -> None:
    slides, rng = pd.read_csv(table), np.random.default_rng(int(seed))
    for column in {"path", "annotation"} & set(slides):
        slides[column] = slides[column].map(Path(table).absolute().parent.joinpath, "ignore")
    Path(folder).mkdir(parents=True, exist_ok=True)
    site = rng.uniform(-1, 1, 3)
    for index in slides.index[slides["split"] == split]:
        slide = open_slide(slides["path"][index])
        pixels = SHIFTS[kind](slide.level(1).read(0, 0, *slide.whole), site, rng)
        slides.loc[index, "path"] = path = Path(folder).absolute() / slides["path"][index].name
        write_slide(path, pixels, slide.mpp)
    slides.to_csv(Path(folder, "slides.csv"), index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
