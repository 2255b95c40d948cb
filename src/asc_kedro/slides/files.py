"""Which files make up one slide."""

import glob
from pathlib import Path

from asc_kedro.slides.dicom import group_series, series_of
from asc_kedro.slides.formats import IMAGE_SUFFIXES, UNREAD_SUFFIXES, SlideError, is_dicom
from asc_kedro.slides.records import Source


def images_in(folder: Path, prefix: str = "") -> list[Path]:
    visible = (file for file in folder.glob(f"{glob.escape(prefix)}*") if file.name[0] != ".")
    return sorted(file for file in visible if file.suffix.lower() in IMAGE_SUFFIXES)


def located(source: Source) -> Source:
    """Point a DICOM slide that is given by its folder at the file of its finest level."""
    if not source.file.is_dir() or source.prefix:
        return source
    files = (file for file in source.file.rglob("*") if file.name[0] != "." and is_dicom(file))
    series = group_series(files)
    if len(series) > 1:
        raise SlideError(
            f"the folder {source.file} holds {len(series)} DICOM series, and a slide is one. "
            "Give one of its files as the path"
        )
    return source.model_copy(update={"path": series.popitem()[1][0]}) if series else source


def files_of(source: Source) -> list[Path]:
    """List the slide's file and the sidecars that hold its pixels, or its tile images."""
    path = located(source).file
    if not path.exists():
        raise SlideError(f"there is no file {path}")
    if (suffix := path.suffix.lower()) in UNREAD_SUFFIXES:
        raise SlideError(f"{suffix} files cannot be read. Convert {path.name} to OME-TIFF")
    if path.is_dir():
        if not (images := images_in(path, source.prefix)):
            raise SlideError(f"the folder {path} holds no tile image of it")
        return images
    if is_dicom(path):
        return sorted(series_of(path))
    match suffix:
        case ".mrxs":
            sidecars = path.with_suffix("").glob("*")
        case ".vms" | ".vmu":
            sidecars = path.parent.glob("*")
        case _:
            return [path]
    return [path, *sorted(file for file in sidecars if file.is_file() and file != path)]
