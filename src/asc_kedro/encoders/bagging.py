"""A cohort's bags: embedded, imported, or imported and given views. Slide by slide, through the store."""

from dataclasses import dataclass
from functools import partial
from itertools import starmap
from typing import Literal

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
    """One bag, with views of so many tiles. With `corruption`, a seed, its tiles are corrupted first."""

    encoder: Encoder
    slide: str
    views: int | Literal["all"] = 0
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
        return as_imported(folds, tiles, augment)
    trained = {(encoders.folds[fold.name], slide) for fold in folds.folds for slide in fold.train}
    views = augment.view_tiles if augment.operations else 0
    sets: dict[object, dict[str, Request]] = {}
    which = {}
    for fold in folds.folds:
        encoder = encoders.folds[fold.name]
        corrupted = frozenset(() if corruption is None else fold.test)
        sets.setdefault((encoder, corrupted), {}).update(
            (slide, Request(encoder, slide, corruption=corruption))
            if slide in corrupted
            else (slide, Request(encoder, slide, views if (encoder, slide) in trained else 0))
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
    """A sample's views are stored apart, so that other operations or folds embed no slide again."""
    given = {name: Bag.at(imported.entry) for name, imported in tiles.imported.items()}
    requests = list(dict.fromkeys(requests))
    embedders = {request.encoder: Embedder(request.encoder, runtime) for request in requests}
    if extended := [each for each in requests if each.views and each.slide in given]:
        sample = [
            (r.slide, tiles.slides[r.slide], given[r.slide]) for r in extended[:CHECKED_SLIDES]
        ]
        inputs = {
            "encoder": extended[0].encoder.entry.digest,
            "tiles": [(slide.identity, bag.entry.digest) for _, slide, bag in sample],
        }
        check = partial(check_agreement, embedders[extended[0].encoder], sample)
        runtime.fetch(Job("agreements", 1, inputs, check), "Comparing with the given features")

    def recipe(request: Request, with_views: bool) -> dict[str, object]:
        return {
            "tiles": tiles.slides[request.slide].identity,
            "encoder": request.encoder.entry.digest,
            "views": request.encoder.augment if with_views else None,
            "corruption": request.corruption,
            "precision": runtime.hardware.precision,
        }

    def bag_job(request: Request) -> Job:
        operations = request.encoder.augment.operations if request.views == "all" else ()
        inputs, theirs = recipe(request, bool(operations)), given.get(request.slide)
        if theirs:
            inputs["given"] = theirs.entry.digest
        write = partial(embedders[request.encoder].write, tiles.slides[request.slide], operations)
        return Job("bags", 1, inputs, partial(write, given=theirs, corruption=request.corruption))

    def sample_job(request: Request, bag: Bag) -> Job:
        count, slide = min(int(request.views), bag.summary.count), tiles.slides[request.slide]
        inputs = recipe(request, True) | {"bag": bag.entry.digest, "count": count}
        write = partial(embedders[request.encoder].write_sample, slide, bag, count)
        return Job("views", 1, inputs, write)

    bags: dict[Request, Bag | UserError] = {
        r: given[r.slide] for r in requests if r.slide in given and r.views != "all"
    }
    wanted = [request for request in requests if request not in bags]
    results = runtime.attempt_all(map(bag_job, wanted), "Embedding slides")
    for request, result in zip(wanted, results, strict=True):
        bags[request] = result if isinstance(result, UserError) else Bag.at(result)
    sampled = {
        r: bag for r, bag in bags.items() if isinstance(bag, Bag) and r.views not in (0, "all")
    }
    results = runtime.attempt_all(starmap(sample_job, sampled.items()), "Embedding views")
    for (request, bag), result in zip(sampled.items(), results, strict=True):
        operations = request.encoder.augment.operations
        bags[request] = (
            result if isinstance(result, UserError) else bag.with_sample(result, operations)
        )
    return bags


def as_imported(folds: Folds, tiles: Tiles, augment: AugmentSettings) -> Bags:
    """Use features as they are. The views that all training slides came with are searchable."""
    bags = {name: Bag.at(imported.entry) for name, imported in tiles.imported.items()}
    views = [set(bags[slide].summary.operations) for fold in folds.folds for slide in fold.train]
    shared = set.intersection(*views) if augment.operations else set()
    known = [name for name in augment.operations if name in shared]
    operations = (*known, *sorted(shared.difference(known)))
    return Bags(sets=(bags,), folds={fold.name: 0 for fold in folds.folds}, operations=operations)
