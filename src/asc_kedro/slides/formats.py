"""Which files are slides, and which files make up one slide."""

import glob
from pathlib import Path

from asc_kedro.runtime.errors import UserError
from asc_kedro.slides.records import Source

FEATURE_SUFFIXES = (".h5", ".hdf5", ".pt", ".pth", ".npy")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
SLIDE_SUFFIXES = (
    *(".ome.tif", ".ome.tiff", ".svs", ".ndpi", ".mrxs", ".dcm", ".scn", ".bif", ".vms", ".vmu"),
    *(".svslide", ".czi", *IMAGE_SUFFIXES),
)


class SlideError(UserError):
    """One slide cannot be used. The message gives the cause; the caller names the slide."""


def is_features(path: Path) -> bool:
    return path.suffix.lower() in FEATURE_SUFFIXES


def images_in(folder: Path, prefix: str = "") -> list[Path]:
    own = (file for file in folder.glob(f"{glob.escape(prefix)}*") if file.name[0] != ".")
    return sorted(file for file in own if file.suffix.lower() in IMAGE_SUFFIXES)


def files_of(source: Source) -> list[Path]:
    """List the slide's file and the sidecars that hold its pixels, or its tile images."""
    path = source.file
    if not path.exists():
        raise SlideError(f"there is no file {path}")
    if path.is_dir():
        if not (images := images_in(path, source.prefix)):
            raise SlideError(f"the folder {path} holds no tile image of it")
        return images
    match path.suffix.lower():
        case ".mrxs":
            sidecars = path.with_suffix("").glob("*")
        case ".dcm":
            sidecars = path.parent.glob("*.[dD][cC][mM]")
        case ".vms" | ".vmu":
            sidecars = path.parent.glob("*")
        case _:
            return [path]
    return [path, *sorted(file for file in sidecars if file.is_file() and file != path)]
