"""Embedding a cohort into bags, slide by slide, through the store."""

from collections.abc import Iterator
from functools import partial

from asc_kedro.bags.records import Bag, Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.encoders.embedding import Embedder
from asc_kedro.encoders.records import Encoders
from asc_kedro.runtime.errors import UserError, listing
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Job
from asc_kedro.slides.records import Tiles


def embed_slides(folds: Folds, tiles: Tiles, encoders: Encoders, runtime: Runtime) -> Bags:
    """Embed each slide once for each encoder. Only slides that a fold trains on get views."""
    distinct = list(dict.fromkeys(encoders.folds.values()))
    which = {name: distinct.index(encoder) for name, encoder in encoders.folds.items()}
    asked = []

    def jobs() -> Iterator[Job]:
        for index, encoder in enumerate(distinct):
            own = [fold for fold in folds.folds if which[fold.name] == index]
            trained = {slide for fold in own for slide in fold.train}
            embedder = Embedder(encoder, runtime)
            for name in sorted({slide for fold in own for slide in fold.slides}):
                operations = encoder.augment.operations if name in trained else ()
                inputs = {
                    "tiles": tiles.slides[name].identity,
                    "encoder": encoder.entry.digest,
                    "views": encoder.augment if operations else None,
                    "precision": runtime.hardware.precision,
                }
                asked.append((index, name))
                yield Job(
                    "bags", 1, inputs, partial(embedder.write, tiles.slides[name], operations)
                )

    results = runtime.attempt_all(jobs(), "Embedding slides")
    sets: list[dict[str, Bag]] = [{} for _ in distinct]
    failures = {}
    for (index, name), result in zip(asked, results, strict=True):
        if isinstance(result, UserError):
            failures[name] = f"{name} ({tiles.slides[name].path}): {result}"
        else:
            sets[index][name] = Bag.at(result)
    if failures:
        raise UserError(
            f"These slides could not be embedded:\n{listing(list(failures.values()))}\n"
            "The work on the others is kept."
        )
    return Bags(sets=tuple(sets), folds=which, operations=distinct[0].augment.operations)
