"""Importing another tool's features as bags."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from asc_kedro.bags.foreign import Foreign, read_foreign
from asc_kedro.bags.hdf5 import write_bag
from asc_kedro.bags.records import BAG, SUMMARY, BagSummary
from asc_kedro.runtime.arrays import Floats, Integers, write_arrays
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Job
from asc_kedro.slides.contents import hash_contents
from asc_kedro.slides.formats import SlideError
from asc_kedro.slides.records import COORDS, IMPORT, Import, Imported, Source, Tiles
from asc_kedro.slides.settings import Mpp
from asc_kedro.slides.slide import open_slide

CHUNK = 16_384


def import_features(sources: Sequence[Source], runtime: Runtime) -> Tiles:
    """Import every feature file that is sound and like the others, and give the reason for the rest."""
    given = {source.slide_id: _with_resolution(source) for source in sources if source.features}
    files = {name: partial(_file, source) for name, source in given.items()}
    contents, failures = hash_contents(files, runtime.artifacts)
    jobs = (
        Job("features", 1, {"file": content, "mpp": given[name].mpp}, partial(_import, given[name]))
        for name, content in contents.items()
    )
    imported = {}
    for name, result in zip(contents, runtime.attempt_all(jobs, "Importing features"), strict=True):
        if isinstance(result, UserError):
            failures[name] = f"{given[name].features}: {result}"
        else:
            imported[name] = Imported(
                content=contents[name], entry=result, facts=Import.read(result.folder / IMPORT)
            )
    for what in ("width", "encoder", "tiling"):
        failures |= _unlike(imported, what)
    return Tiles(
        imported={name: each for name, each in imported.items() if name not in failures},
        failures=failures,
    )


def _with_resolution(source: Source) -> Source:
    """Coordinates in microns need the slide's resolution. Tiling reports a slide that will not open."""
    if source.path and not source.mpp:
        with suppress(SlideError):
            return source.model_copy(update={"mpp": open_slide(source.path).mpp})
    return source


def _file(source: Source) -> list[Path]:
    if not source.features or not source.features.is_file():
        raise SlideError(f"there is no file {source.features}")
    return [source.features]


def _import(source: Source, folder: Path) -> None:
    assert source.features
    foreign = read_foreign(source.features)
    operations = tuple(name for name in foreign.views if name)
    coords, span = _in_pixels(foreign, source.mpp)
    count, width = foreign.views[None].shape
    with write_bag(folder / BAG, operations) as bag:
        for start in range(0, count, CHUNK):
            rows = slice(start, start + CHUNK)
            bag.append(
                np.stack([view[rows] for view in foreign.views.values()]),
                None if coords is None else coords[rows],
            )
        bag.describe(None, **({"backbone": foreign.encoder} if foreign.encoder else {}))
    BagSummary(count=count, width=width, operations=operations, span=span).write(folder / SUMMARY)
    if foreign.coords is not None:
        write_arrays(folder / COORDS, {"coords": foreign.coords})
    Import(
        count=count,
        width=width,
        encoder=foreign.encoder,
        tiling=foreign.tiling,
        span=foreign.span or _step(foreign.coords),
        microns=foreign.microns,
    ).write(folder / IMPORT)


def _in_pixels(foreign: Foreign, mpp: Mpp | None) -> tuple[Integers | None, int | None]:
    """Microns become pixels only with a resolution; without one, the tiles have no place."""
    unit = mpp if foreign.microns else 1
    span = foreign.span or _step(foreign.coords)
    if foreign.coords is None or not unit:
        return None, None
    return (foreign.coords / unit).round().astype(np.int64), round(span / unit) if span else None


def _step(coords: Floats | None) -> float | None:
    """Take the commonest distance between neighbours in a row or a column for a tile's side."""
    steps = Counter[float]()
    for along in () if coords is None else (coords, coords[:, ::-1]):
        moves = np.diff(along[np.lexsort(along.T)], axis=0)
        steps.update(moves[(moves[:, 1] == 0) & (moves[:, 0] > 0), 0].tolist())
    return min(steps, key=lambda step: (-steps[step], step), default=None)


def _unlike(imported: dict[str, Imported], what: str) -> dict[str, str]:
    recorded = {
        name: value for name, each in imported.items() if (value := getattr(each.facts, what))
    }
    usual = Counter(recorded.values()).most_common(1)
    return {
        name: f"its {what} is {value}, but that of {usual[0][1]} other feature files is {usual[0][0]}"
        for name, value in recorded.items()
        if value != usual[0][0]
    }
