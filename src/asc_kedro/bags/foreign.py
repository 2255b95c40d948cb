"""Reading the feature files of TRIDENT, CLAM and STAMP, and bare `.pt` and `.npy` arrays."""

import pickle
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from asc_kedro.bags.hdf5 import FORMAT_KEY
from asc_kedro.runtime.arrays import Floats
from asc_kedro.slides.formats import SlideError
from asc_kedro.slides.records import MAX_TILES

STAMP_STEP = 224
"""The distance between tiles in the coordinates of STAMP's first files, which name no unit."""
FEATURES = ("features", "feats")
NUMBERS = [f"{kind}{size}" for kind in "fiu" for size in (2, 4, 8)] + ["i1", "u1"]

_loading = threading.Lock()
"""PyTorch has one list of allowed objects for all threads."""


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
    painted: bool = False
    """The tiles were read with OpenSlide's `read_region`, as TRIDENT and CLAM read them."""
    assumed: bool = False
    """The file does not record its tiles' size, and `span` is the user's setting."""


def read_foreign(path: Path, stamp_microns: float) -> Foreign:
    """`stamp_microns` is a tile's side in those of STAMP's files that do not record it."""
    try:
        match path.suffix.lower():
            case ".npy":
                return Foreign({None: _matrix(np.load(path, mmap_mode="r"))})
            case ".pt" | ".pth":
                return _pickled(path)
            case _:
                with h5py.File(path, "r", locking=False) as file:
                    return _hdf5(file, stamp_microns)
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


def _pickled(path: Path) -> Foreign:
    """Read a tensor or a NumPy array, bare or under `features`, allowing no other object."""
    import torch

    rebuild = np.empty(0).__reduce__()[0]
    names = [f"numpy.{core}.multiarray._reconstruct" for core in ("core", "_core")]
    types = [np.ndarray, np.dtype, *(type(np.dtype(code)) for code in NUMBERS)]
    allowed: list[Any] = [*((rebuild, name) for name in names), *types]
    with _loading, torch.serialization.safe_globals(allowed):
        content = torch.load(path, map_location="cpu", weights_only=True)

    def array(value: object) -> Any:
        if isinstance(value, torch.Tensor):
            return (value.float() if value.dtype == torch.bfloat16 else value).detach().numpy()
        if not isinstance(value, np.ndarray):
            kind = type(value).__name__
            raise SlideError(f"the file holds a {kind}, not a tensor of tiles by features")
        return value

    if not isinstance(content, dict) or not (key := _features_key(content)):
        return Foreign({None: _matrix(array(content))})
    features = _matrix(array(content[key]))
    coords = _coords(array(content["coords"]), len(features)) if "coords" in content else None
    return Foreign({None: features}, coords, painted=True)


def _features_key(content: Any) -> str | None:
    return next((name for name in FEATURES if name in content), None)


def _hdf5(file: h5py.File, stamp_microns: float) -> Foreign:
    key = _features_key(file)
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
    coords = _coords(file["coords"], len(views[None])) if "coords" in file else None
    if key == "feats":
        return _stamp(views, coords, file.attrs, stamp_microns)
    facts = file["coords"].attrs if "coords" in file else {}
    size, magnification = facts.get("patch_size"), facts.get("target_magnification")
    span = facts.get("patch_size_level0") or (
        size and size * np.ravel(facts.get("downsample", 1))[0]
    )
    return Foreign(
        views,
        coords,
        span=float(span) if span and coords is not None else None,
        encoder=_text(file[key].attrs.get("encoder", file.attrs.get("backbone"))),
        tiling=f"{size} px at {float(magnification):g}x" if size and magnification else None,
        painted=FORMAT_KEY not in file.attrs,
    )


def _stamp(
    views: dict[str | None, Floats], coords: Floats | None, facts: Any, microns: float
) -> Foreign:
    """Coordinates without a unit are in pixels, unless they have the step of STAMP's first files."""
    encoder = _text(facts.get("extractor", facts.get("encoder")))
    in_microns = _text(facts.get("unit")) == "um"
    if size := facts.get("tile_size_um") or (in_microns and facts.get("tile_size")):
        return Foreign(views, coords, float(size), True, encoder, f"{size:g} microns")
    if in_microns or coords is None or facts.get("tile_size", _pitch(coords)) != STAMP_STEP:
        return Foreign(views, coords, microns=in_microns, encoder=encoder)
    scaled = coords * (microns / STAMP_STEP)
    return Foreign(views, scaled, microns, True, encoder, f"{microns:g} microns", assumed=True)


def _pitch(coords: Floats) -> int:
    """Find the step of the grid that all tiles lie on, however few of them are neighbours."""
    return int(np.gcd.reduce(np.rint(coords - coords[0]).astype(np.int64), axis=None))


def _coords(array: Any, count: int) -> Floats | None:
    """A slide encoder's one vector may come with all its tiles' coordinates, and has no place."""
    coords = np.asarray(array, float)
    coords = coords[0] if coords.ndim == 3 and len(coords) == 1 else np.atleast_2d(coords)
    if count == 1 and len(coords) > 1:
        return None
    if coords.shape != (count, 2) or not np.isfinite(coords).all():
        raise SlideError(f"its coords, {coords.shape}, are not one (x, y) for each of its tiles")
    return coords


def _matrix(array: Any) -> Floats:
    """Drop a leading axis of 1. A single vector is a bag of one."""
    shape = tuple(array.shape[1:] if len(array.shape) == 3 and array.shape[0] == 1 else array.shape)
    shape = (1, *shape) if len(shape) == 1 else shape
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
