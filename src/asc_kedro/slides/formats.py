"""Which files are slides, and which files make up one slide."""

from pathlib import Path

from asc_kedro.runtime.errors import UserError

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
SLIDE_SUFFIXES = (
    *(".ome.tif", ".ome.tiff", ".svs", ".ndpi", ".mrxs", ".dcm", ".scn", ".bif", ".vms", ".vmu"),
    *(".svslide", ".czi", *IMAGE_SUFFIXES),
)


class SlideError(UserError):
    """One slide cannot be used. The message gives the cause; the caller names the slide."""


def images_in(folder: Path) -> list[Path]:
    return sorted(
        file
        for file in folder.iterdir()
        if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith(".")
    )


def files_of(path: Path) -> list[Path]:
    """List the slide's file and the sidecars that hold its pixels."""
    if not path.exists():
        raise SlideError(f"there is no file {path}")
    if path.is_dir():
        return images_in(path)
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
