"""Copy a cohort, giving its validation and test slides the colours of two other sites.

The shift acts in CIELAB, so it is none of the operations that the search can draw on.

    python -m benchmarks.accuracy.stain_shift TABLE FOLDER SEED
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from asc_kedro.cohort.synthetic import write_slide
from asc_kedro.slides.slide import open_slide

SPREAD = np.array([1.4, 1.0, 1.5])
"""The most that a slide is shifted: in log gamma on lightness, log chroma, and hue in radians."""
SITE_SHARE = 0.25


def shifted(pixels: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    gamma, chroma, angle = np.exp(amounts[0]), np.exp(amounts[1]), amounts[2]
    lab = cv2.cvtColor(pixels / np.float32(255), cv2.COLOR_RGB2Lab)
    lab[..., 0] = 96 * (lab[..., 0] / 96) ** gamma
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    lab[..., 1:] = lab[..., 1:] @ (chroma * turn).astype(np.float32)
    return (255 * cv2.cvtColor(lab, cv2.COLOR_Lab2RGB)).round().clip(0, 255).astype(np.uint8)


def site(slides: int, rng: np.random.Generator) -> np.ndarray:
    """Draw a site's own shift, and each slide's around it."""
    own = rng.choice([-1, 1], (slides, 3)) * rng.uniform(0.5, 1, (slides, 3))
    return SPREAD * (SITE_SHARE * rng.uniform(-1, 1, 3) + own)


def main(table: Path, folder: Path, seed: int) -> None:
    slides = pd.read_csv(table).drop(columns="annotation", errors="ignore")
    rng = np.random.default_rng(seed)
    slides["path"] = [table.absolute().parent / path for path in slides["path"]]
    slides["site"] = "A"
    folder.mkdir(parents=True, exist_ok=True)
    for split, name in (("val", "B"), ("test", "C")):
        own = slides.index[slides["split"] == split]
        for index, amounts in zip(own, site(len(own), rng), strict=True):
            slide = open_slide(slides["path"][index])
            path = folder.absolute() / slides["path"][index].name
            write_slide(path, shifted(slide.level(1).read(0, 0, *slide.whole), amounts), slide.mpp)
            slides.loc[index, ["path", "site"]] = path, name
    slides.to_csv(folder / "slides.csv", index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
