"""Which files are slides, and which are features."""

import os
from pathlib import Path

from asc_kedro.runtime.errors import UserError

FEATURE_SUFFIXES = (".h5", ".hdf5", ".pt", ".pth", ".npy")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf2", ".tf8", ".qptiff")
DICOM_SUFFIXES = (".dcm", ".dicom")
UNREAD_SUFFIXES = (
    *(".isyntax", ".i2syntax", ".vsi", ".kfb", ".sdpc", ".tmap", ".mdsx", ".lif", ".nd2", ".jp2"),
    *(".ome.zarr", ".zarr"),
)
"""Slides that must be converted first. They are known, so that each fails by name."""
SLIDE_SUFFIXES = (
    *(".ome.tif", ".ome.tiff", ".ome.btf", ".ome.tf2", ".ome.tf8", ".svs", ".ndpi", ".mrxs"),
    *(".scn", ".bif", ".vms", ".vmu", ".svslide", ".czi", ".avs"),
    *(*DICOM_SUFFIXES, *TIFF_SUFFIXES, *IMAGE_SUFFIXES, *UNREAD_SUFFIXES),
)


class SlideError(UserError):
    """One slide cannot be used. The message gives the cause; the caller names the slide."""


def is_features(path: Path) -> bool:
    return path.suffix.lower() in FEATURE_SUFFIXES


def is_dicom(path: Path) -> bool:
    """Go by the file's signature where its name says nothing: archives often add no extension."""
    suffix = path.suffix.lower()
    if suffix in SLIDE_SUFFIXES + FEATURE_SUFFIXES or path.name == "DICOMDIR":
        return suffix in DICOM_SUFFIXES
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"
