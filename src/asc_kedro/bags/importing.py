"""Importing another tool's features as bags."""

import math
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from asc_kedro.bags.foreign import Foreign, read_foreign
from asc_kedro.bags.hdf5 import write_bag
from asc_kedro.bags.records import BAG, SUMMARY, BagSummary
from asc_kedro.runtime.arrays import Floats, Integers, write_arrays
from asc_kedro.runtime.cores import cores
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.progress import progress, say
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.slides.contents import hash_contents
from asc_kedro.slides.files import located
from asc_kedro.slides.formats import SlideError
from asc_kedro.slides.records import COORDS, IMPORT, Import, Imported, Source, Tiles
from asc_kedro.slides.settings import Mpp, TileSettings
from asc_kedro.slides.slide import open_slide

MOST_THREADS = 4
"""Each holds a whole file in memory."""
CHUNK_VALUES = 2**20
"""So many values are converted at once, which keeps them in the processor's cache."""


def import_features(
    sources: Sequence[Source], runtime: Runtime, settings: TileSettings | None = None
) -> Tiles:
    """Import every feature file that is sound and like the others, and give the reason for the rest."""
    given = {source.slide_id: _with_resolution(source) for source in sources if source.features}
    files = {name: partial(_file, source) for name, source in given.items()}
    contents, failures = hash_contents(files, runtime.artifacts)
    microns = (settings or TileSettings()).stamp_microns
    jobs = [
        Job(
            "features",
            2,
            {"file": content, "mpp": given[name].mpp, "stamp_microns": microns},
            partial(_import, given[name], microns),
        )
        for name, content in contents.items()
    ]
    imported = {}
    for name, result in zip(contents, _attempt_all(jobs, runtime), strict=True):
        if isinstance(result, UserError):
            failures[name] = f"{given[name].features}: {result}"
        else:
            imported[name] = Imported(
                content=contents[name], entry=result, facts=Import.read(result.folder / IMPORT)
            )
    if assumed := sum(features.facts.assumed for features in imported.values()):
        say(
            f"{assumed} feature files have STAMP 1's layout, which records no tile size. Their tiles "
            f"are taken as {microns:g} microns wide. For another size, set tiles.stamp_microns."
        )
    for what in ("width", "encoder", "tiling"):
        failures |= _unlike(imported, what)
    return Tiles(
        imported={name: features for name, features in imported.items() if name not in failures},
        failures=failures,
    )


def _attempt_all(jobs: list[Job], runtime: Runtime) -> list[Entry | UserError]:
    """In this process, import several files at once: converting and hashing leave the GIL free."""
    store, description = runtime.artifacts, "Importing features"
    if not runtime.is_local:
        return runtime.attempt_all(jobs, description)

    def attempt(job: Job) -> Entry | UserError:
        try:
            return store.fetch(job)
        except UserError as error:
            # A fresh error, since a traceback would keep the file's arrays alive.
            return UserError(str(error))

    results: dict[str, Entry | UserError] = {j.key: e for j in jobs if (e := store.find(j))}
    if pending := {job.key: job for job in jobs if job.key not in results}:
        threads = ThreadPoolExecutor(min(cores(), MOST_THREADS))
        with progress(description, len(pending)) as advance, threads:
            for key, result in zip(pending, threads.map(attempt, pending.values()), strict=True):
                results[key] = result
                advance(1)
    return [results[job.key] for job in jobs]


def _with_resolution(source: Source) -> Source:
    """Coordinates in microns need the slide's resolution. Tiling reports a slide that will not open."""
    if source.path and not source.mpp:
        with suppress(SlideError):
            return source.model_copy(update={"mpp": open_slide(located(source).file).mpp})
    return source


def _file(source: Source) -> list[Path]:
    if not source.features or not source.features.is_file():
        raise SlideError(f"there is no file {source.features}")
    return [source.features]


def _import(source: Source, stamp_microns: float, folder: Path) -> None:
    assert source.features
    foreign = read_foreign(source.features, stamp_microns)
    operations = tuple(name for name in foreign.views if name)
    side = foreign.span or _step(foreign.coords)
    coords, span = _in_pixels(foreign, side, source.mpp)
    count, width = foreign.views[None].shape
    chunk = math.ceil(CHUNK_VALUES / width)
    with write_bag(folder / BAG, operations, count) as bag:
        for start in range(0, count, chunk):
            rows = slice(start, start + chunk)
            views = [view[rows] for view in foreign.views.values()]
            bag.append(
                np.stack(views) if operations else views[0][None],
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
        span=side,
        microns=foreign.microns,
        painted=foreign.painted,
        assumed=foreign.assumed,
    ).write(folder / IMPORT)


def _in_pixels(
    foreign: Foreign, span: float | None, mpp: Mpp | None
) -> tuple[Integers | None, int | None]:
    """Microns become pixels only with a resolution; without one, the tiles have no place."""
    unit = mpp if foreign.microns else 1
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
        name: value
        for name, features in imported.items()
        if (value := getattr(features.facts, what))
    }
    usual = Counter(recorded.values()).most_common(1)
    return {
        name: f"its {what} is {value}, but that of {usual[0][1]} other feature files is {usual[0][0]}"
        for name, value in recorded.items()
        if value != usual[0][0]
    }
