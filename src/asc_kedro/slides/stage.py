"""Tiling a cohort, slide by slide, through the store."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from asc_kedro.runtime.cores import cores
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.progress import progress
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Job, Store
from asc_kedro.slides.formats import SlideError, files_of
from asc_kedro.slides.records import SUMMARY, Source, TiledSlide, Tiles, Tiling
from asc_kedro.slides.settings import TileSettings
from asc_kedro.slides.tiling import tile_slide


def tile_slides(sources: Sequence[Source], settings: TileSettings, runtime: Runtime) -> Tiles:
    """Tile every slide that can be, and give the reason for each that cannot."""
    contents, failures = _hash(sources, runtime.artifacts)
    readable = [source for source in sources if source.slide_id in contents]
    jobs = (
        Job(
            "tiles",
            revision=1,
            inputs={"slide": contents[source.slide_id], "mpp": source.mpp, "settings": settings},
            compute=partial(tile_slide, source, settings),
        )
        for source in readable
    )
    slides = {}
    for source, result in zip(readable, runtime.attempt_all(jobs, "Finding tissue"), strict=True):
        if isinstance(result, UserError):
            failures[source.slide_id] = str(result)
        else:
            slides[source.slide_id] = TiledSlide(
                path=source.path,
                content=contents[source.slide_id],
                tiling=Tiling.read(result.folder / SUMMARY),
                entry=result,
            )
    return Tiles(slides=slides, failures=failures)


def _hash(sources: Sequence[Source], store: Store) -> tuple[dict[str, str], dict[str, str]]:
    contents, failures = {}, {}

    def content_of(source: Source) -> str:
        return store.digest_of(files_of(source.path))

    with progress("Checking files", len(sources)) as advance, ThreadPoolExecutor(cores()) as pool:
        for source, task in [(source, pool.submit(content_of, source)) for source in sources]:
            try:
                contents[source.slide_id] = task.result()
            except (SlideError, PermissionError) as error:
                failures[source.slide_id] = str(error)
            advance(1)
    return contents, failures
