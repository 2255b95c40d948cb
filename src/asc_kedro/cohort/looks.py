"""Knowing a slide by its look, which saving it in another format or quality does not change."""

import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from asc_kedro.runtime.arrays import read_arrays, write_arrays
from asc_kedro.runtime.store import Job, Store
from asc_kedro.slides.records import TiledSlide

Looks = NDArray[np.int8]
"""(slides, SHADES + SUMS): a 16 x 16 grey picture, and a sketch of the finer texture."""

FILE = "looks.safetensors"
SIDE, COARSE_SIDE = 128, 16
SHADES, SUMS = COARSE_SIDE**2, 257
"""A prime number of sums, so that each draws on all rows and columns of the picture."""
SAME_SHADE, SAME_TEXTURE = 6, 0.6
"""Copies differ by no more grey levels in any place, and their textures correlate at least so well."""


def looks_of(slides: Sequence[TiledSlide], store: Store) -> Looks:
    if not slides:
        return np.zeros((0, SHADES + SUMS), np.int8)
    inputs = {"tiles": [slide.entry.digest for slide in slides]}
    entry = store.fetch(Job("looks", 1, inputs, partial(_write, slides)))
    return read_arrays(entry.folder / FILE)["looks"]


def alike(first: Looks, second: Looks) -> list[tuple[int, int]]:
    """List the pairs of rows that show one slide."""
    textures = [_unit(looks[:, SHADES:].astype(np.float32)) for looks in (first, second)]
    return [
        (row, int(other))
        for row, texture in enumerate(textures[0])
        for other in np.flatnonzero(textures[1] @ texture >= SAME_TEXTURE)
        if np.abs(first[row, :SHADES].astype(int) - second[other, :SHADES]).max() <= SAME_SHADE
    ]


def _write(slides: Sequence[TiledSlide], folder: Path) -> None:
    write_arrays(folder / FILE, {"looks": np.stack([_look(slide) for slide in slides])})


def _look(slide: TiledSlide) -> Looks:
    grid = slide.tiling.grid
    with Image.open(slide.thumbnail) as thumbnail:
        # The thumbnail runs on to the last tile's edge, which depends on the size of the tiles.
        width = thumbnail.width * grid.extent[0] / (grid.columns * grid.span)
        height = thumbnail.height * grid.extent[1] / (grid.rows * grid.span)
        grey = thumbnail.convert("L").resize(
            (SIDE, SIDE), Image.Resampling.HAMMING, (0, 0, width, height)
        )
    shades = np.asarray(grey.reduce(SIDE // COARSE_SIDE), int).ravel() - 128
    return np.concatenate([shades, _texture(grey)]).astype(np.int8)


def _texture(grey: Image.Image) -> NDArray[np.int_]:
    """Sum, with fixed random signs, whether each place is lighter or darker than its surroundings.

    Only the inside of the tissue counts: serial sections share their outline, and slides their glass.
    """
    detail = np.asarray(grey, int) - np.asarray(grey.filter(ImageFilter.BoxBlur(2)))
    glass = np.percentile(np.asarray(grey), 99)
    inside = np.asarray(grey.filter(ImageFilter.MaxFilter(5))) < max(glass, 230) - 10
    marks = (np.sign(detail) * (inside & (np.abs(detail) > 1))).ravel()
    if np.count_nonzero(marks) < max(30, inside.sum() / 4):
        return np.zeros(SUMS, int)
    signs = np.frombuffer(hashlib.shake_128(b"looks").digest(marks.size), np.int8) | 1
    sums = np.bincount(np.arange(marks.size) % SUMS, marks * np.sign(signs), SUMS)
    return sums.astype(int)


def _unit(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1))
