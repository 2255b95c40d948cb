"""From a row of the slide table to its files."""

from pathlib import Path

from asc_kedro.cohort.files import FileIndex, beside, stem
from asc_kedro.cohort.words import word_key
from asc_kedro.slides.formats import is_features
from asc_kedro.slides.records import Source
from asc_kedro.slides.settings import PLAUSIBLE_MPP, Mpp


def slide_id_of(row: dict[str, str]) -> str:
    """Without an id, a slide goes by its file's name."""
    file = (row.get("path") or row.get("features") or "").replace("\\", "/")
    return row.get("slide_id") or stem(file.rstrip("/").rpartition("/")[2])


def source_of(row: dict[str, str], table: Path, index: FileIndex, problems: list[str]) -> Source:
    """`row` holds the cells by their documented column names."""
    paths = [beside(table, row[role]) for role in ("path", "features") if row.get(role)]
    slide_id = slide_id_of(row)
    if not slide_id:
        problems.append("there is neither a slide_id nor a path")
    if not row.get("path"):
        matches = [
            path for path in _files_named(slide_id, index) if not (paths and is_features(path))
        ]
        if len(matches) > 1:
            problems.append(f"{slide_id} matches both {matches[0]} and {matches[1]}. Give its path")
        paths = [*matches[:1], *paths] or [index.guess(slide_id)]
    pixels, features = (
        [path for path in paths if is_features(path) == kind] for kind in (False, True)
    )
    if len(pixels) > 1 or len(features) > 1:
        problems.append(
            "beside a features column, path must be the slide and features a .h5, .pt or .npy file"
        )
    return Source(
        slide_id=slide_id,
        path=next(iter(pixels), None),
        features=next(iter(features), None),
        mpp=_mpp(row.get("mpp", ""), problems),
    )


def _files_named(slide_id: str, index: FileIndex) -> list[Path]:
    """An id may begin with the folders that its file is in, as in STAMP's tables."""
    *folders, name = slide_id.replace("\\", "/").split("/")
    return [
        path
        for path in index.find(name)
        if not folders or list(path.parent.parts[-len(folders) :]) == folders
    ]


def _mpp(cell: str, problems: list[str]) -> Mpp | None:
    if not cell:
        return None
    try:
        value = float(word_key(cell).replace(",", "."))
    except ValueError:
        value = 0
    if PLAUSIBLE_MPP[0] <= value <= PLAUSIBLE_MPP[1]:
        return Mpp(value)
    problems.append(f"mpp is '{cell}', but must be microns per pixel, such as 0.25 or 0.5")
    return None
