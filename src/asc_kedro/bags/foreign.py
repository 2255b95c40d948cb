"""Reading the feature files of TRIDENT, CLAM and STAMP, and bare `.pt` and `.npy` arrays."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from asc_kedro.runtime.arrays import Floats
from asc_kedro.slides.formats import SlideError
from asc_kedro.slides.records import MAX_TILES

STAMP_UNIT = 256 / 224
"""Microns in one unit of the coordinates of STAMP's files that name no unit."""
STAMP_TILE = 256.0


@dataclass(frozen=True)
class Foreign:
    """What a feature file holds. `coords` and `span`, a tile's side, are level-0 pixels or microns."""

    views: dict[str | None, Floats]
    coords: Floats | None = None
    span: float | None = None
    microns: bool = False
    encoder: str | None = None
    tiling: str | None = None
    """The tiles' size and magnification in words, if recorded."""


def read_foreign(path: Path) -> Foreign:
    try:
        match path.suffix.lower():
            case ".npy":
                return Foreign({None: _matrix(np.load(path, mmap_mode="r"))})
            case ".pt" | ".pth":
                return Foreign({None: _matrix(_tensor(path))})
            case _:
                with h5py.File(path, "r", locking=False) as file:
                    return _hdf5(file)
    except SlideError:
        raise
    except Exception as error:
        # Loaders raise nearly anything on a file that is not what its name says.
        if isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error):
            raise SlideError(
                "the file holds more than a tensor, and loading it could run code"
            ) from None
        cause = f"{type(error).__name__}: {error}".split(". ")[0]
        raise SlideError(f"the feature file is truncated or unreadable ({cause})") from None


def _tensor(path: Path) -> Any:
    import torch

    tensor = torch.load(path, map_location="cpu", weights_only=True)
    if not isinstance(tensor, torch.Tensor):
        raise SlideError(
            f"the file holds a {type(tensor).__name__}, not a tensor of tiles by features"
        )
    return tensor.detach().float().numpy()


def _hdf5(file: h5py.File) -> Foreign:
    key = next((name for name in ("features", "feats") if name in file), None)
    if key is None and "coords" in file:
        raise SlideError(
            "the file holds only coordinates, as those in CLAM's patches/ folder do. "
            "Name the extracted features instead"
        )
    if key is None:
        raise SlideError(f"the file has no features or feats, only: {', '.join(file)}")
    views: dict[str | None, Floats] = {None: _matrix(file[key])}
    views |= {name: _matrix(view) for name, view in file.get("views", {}).items()}
    if len({view.shape for view in views.values()}) > 1:
        raise SlideError("its views do not all have the shape of its features")
    coords = np.asarray(file["coords"], float) if "coords" in file else None
    if coords is not None and (
        coords.shape != (len(views[None]), 2) or not np.isfinite(coords).all()
    ):
        raise SlideError(f"its coords, {coords.shape}, are not one (x, y) for each of its tiles")
    if key == "feats":
        return _stamp(views, coords, file.attrs)
    facts = file["coords"].attrs if coords is not None else {}
    size, magnification = facts.get("patch_size"), facts.get("target_magnification")
    span = facts.get("patch_size_level0") or (
        size and size * np.ravel(facts.get("downsample", 1))[0]
    )
    return Foreign(
        views,
        coords,
        span=float(span) if span else None,
        encoder=_text(file[key].attrs.get("encoder", file.attrs.get("backbone"))),
        tiling=f"{size} px at {float(magnification):g}x" if size and magnification else None,
    )


def _stamp(views: dict[str | None, Floats], coords: Floats | None, facts: Any) -> Foreign:
    size = facts.get("tile_size_um") or (
        _text(facts.get("unit")) == "um" and facts.get("tile_size")
    )
    if coords is not None and not size:
        coords = coords * STAMP_UNIT
    span = float(size or STAMP_TILE)
    return Foreign(views, coords, span, True, _text(facts.get("extractor")), f"{span:g} microns")


def _matrix(array: Any) -> Floats:
    shape = tuple(array.shape[1:] if len(array.shape) == 3 and array.shape[0] == 1 else array.shape)
    if 0 in shape:
        raise SlideError("the bag is empty")
    if len(shape) != 2 or array.dtype.kind not in "fiu":
        raise SlideError(
            f"the features must be numbers, tiles by width, but are {array.dtype} {shape}"
        )
    if shape[0] > MAX_TILES:
        raise SlideError(f"the bag has {shape[0]:,} tiles, and the limit is {MAX_TILES:,}")
    return np.asarray(array).reshape(shape)


def _text(value: Any) -> str | None:
    return (
        (value.decode(errors="replace") if isinstance(value, bytes) else str(value))
        if value
        else None
    )
