"""A cohort's bags: embedded, imported, or imported and given views. Slide by slide, through the store."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.bags.records import Bag, Bags
from asc_kedro.cohort.records import Folds
from asc_kedro.encoders.embedding import Embedder
from asc_kedro.encoders.extension import check_agreement
from asc_kedro.encoders.records import Encoder, Encoders
from asc_kedro.runtime.errors import UserError, listing
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Job
from asc_kedro.slides.records import Tiles

CHECKED_SLIDES = 5


@dataclass(frozen=True)
class Request:
    """One bag. With `corruption`, a seed, its tiles are corrupted first."""

    encoder: Encoder
    slide: str
    views: bool = False
    corruption: int | None = None


def embed_slides(
    folds: Folds,
    tiles: Tiles,
    encoders: Encoders,
    augment: AugmentSettings,
    runtime: Runtime,
    corruption: int | None = None,
) -> Bags:
    """Embed each slide once for each encoder. Only slides that a fold trains on get views."""
    if corruption is not None and tiles.imported:
        raise UserError(
            "corruption.test needs every test slide embedded afresh. Give slides without features."
        )
    if not encoders.folds:
        return _as_imported(folds, tiles, augment)
    trained = {(encoders.folds[fold.name], slide) for fold in folds.folds for slide in fold.train}
    sets: dict[object, dict[str, Request]] = {}
    which = {}
    for fold in folds.folds:
        encoder = encoders.folds[fold.name]
        corrupted = frozenset(() if corruption is None else fold.test)
        sets.setdefault((encoder, corrupted), {}).update(
            (slide, Request(encoder, slide, corruption=corruption))
            if slide in corrupted
            else (slide, Request(encoder, slide, views=(encoder, slide) in trained))
            for slide in fold.slides
        )
        which[fold.name] = list(sets).index((encoder, corrupted))
    bags = make_bags([request for own in sets.values() for request in own.values()], tiles, runtime)
    if failures := {
        each.slide: str(bag) for each, bag in bags.items() if isinstance(bag, UserError)
    }:
        lines = [
            f"{name} ({tiles.slides[name].source.file}): {why}" for name, why in failures.items()
        ]
        raise UserError(
            f"These slides could not be embedded:\n{listing(lines)}\nThe work on the others is kept."
        )
    made = [{name: bags[request] for name, request in own.items()} for own in sets.values()]
    return Bags.model_validate({"sets": made, "folds": which, "operations": augment.operations})


def make_bags(
    requests: list[Request], tiles: Tiles, runtime: Runtime
) -> dict[Request, Bag | UserError]:
    given = {name: Bag.at(imported.entry) for name, imported in tiles.imported.items()}
    bags: dict[Request, Bag | UserError] = {
        r: given[r.slide] for r in requests if r.slide in given and not r.views
    }
    wanted = [request for request in dict.fromkeys(requests) if request not in bags]
    if extended := [request for request in wanted if request.slide in given][:CHECKED_SLIDES]:
        sample = [(each.slide, tiles.slides[each.slide], given[each.slide]) for each in extended]
        inputs = {
            "encoder": extended[0].encoder.entry.digest,
            "tiles": [(slide.identity, bag.entry.digest) for _, slide, bag in sample],
        }
        check = partial(check_agreement, Embedder(extended[0].encoder, runtime), sample)
        runtime.fetch(Job("agreements", 1, inputs, check), "Comparing with the given features")

    def jobs() -> Iterator[Job]:
        embedders = {request.encoder: Embedder(request.encoder, runtime) for request in wanted}
        for request in wanted:
            encoder, slide = request.encoder, tiles.slides[request.slide]
            operations = encoder.augment.operations if request.views else ()
            inputs = {
                "tiles": slide.identity,
                "encoder": encoder.entry.digest,
                "views": encoder.augment if operations else None,
                "corruption": request.corruption,
                "precision": runtime.hardware.precision,
            }
            if request.slide in given:
                inputs["given"] = given[request.slide].entry.digest
            write = partial(embedders[encoder].write, slide, operations)
            yield Job(
                "bags",
                1,
                inputs,
                partial(write, given=given.get(request.slide), corruption=request.corruption),
            )

    for request, result in zip(
        wanted, runtime.attempt_all(jobs(), "Embedding slides"), strict=True
    ):
        bags[request] = result if isinstance(result, UserError) else Bag.at(result)
    return bags


def _as_imported(folds: Folds, tiles: Tiles, augment: AugmentSettings) -> Bags:
    """Use features as they are. The views that all training slides came with are searchable."""
    bags = {name: Bag.at(imported.entry) for name, imported in tiles.imported.items()}
    views = [set(bags[slide].summary.operations) for fold in folds.folds for slide in fold.train]
    shared = set.intersection(*views) if augment.operations else set()
    known = [name for name in augment.operations if name in shared]
    operations = (*known, *sorted(shared.difference(known)))
    return Bags(sets=(bags,), folds={fold.name: 0 for fold in folds.folds}, operations=operations)
