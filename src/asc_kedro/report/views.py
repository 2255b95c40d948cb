"""Gathering the slides of a study, or of a prediction, with their results and their layers."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from asc_kedro.evaluation.scored import Scored
from asc_kedro.model.novelty import FLAG_ABOVE
from asc_kedro.model.prediction import Predictions
from asc_kedro.report.findings import Findings
from asc_kedro.report.layers import LAYERS, Layers, layers_job
from asc_kedro.report.listing import INDEX, Listed, Listing, layers_file, listed_slides
from asc_kedro.runtime.arrays import Floats
from asc_kedro.runtime.files import Files
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.scoring.records import FINAL
from asc_kedro.stats.calibration import sigmoid
from asc_kedro.tasks import Task


@dataclass(frozen=True)
class View:
    listing: Listing
    entries: dict[str, Entry]
    """The stored layers of each slide that has any."""

    def layers(self, slide: Listed) -> Layers:
        return Layers.read(self.entries[slide.slide_id].folder / LAYERS)

    def has_heatmap(self, slide: Listed) -> bool:
        return bool(slide.layers and len(self.layers(slide).scores))

    def files(self) -> Files:
        """Give what `asc-kedro view` reads. With these it needs neither the store nor the project."""
        files: Files = {layers_file(e.digest): e.folder / LAYERS for e in self.entries.values()}
        return files | {INDEX: self.listing.dumps().encode()}


def study_view(findings: Findings) -> View:
    """A slide has the result of the first fold that tested it, or else the shipped model's."""
    cohort, tiles, folds = findings.cohort, findings.tiles, findings.folds
    finals = [result for result in findings.scored if result.method == FINAL]
    finals.sort(
        key=lambda r: (r.split != "test", r.split != "test" and r.fold != folds.shipped.name)
    )
    trained = {slide for fold in folds.folds for slide in fold.train}
    slides = listed_slides(cohort, tiles, finals, tiles.failures, trained)
    table = findings.predictions
    flagged = set(table["slide_id"][table["unfamiliar"].eq(True)]) if "unfamiliar" in table else ()
    slides = [
        s.model_copy(update={"unfamiliar": True}) if s.slide_id in flagged else s for s in slides
    ]
    heat = dict(_tile_scores(findings, {(slide.fold, slide.slide_id) for slide in slides}))
    jobs = {
        slide.slide_id: layers_job(
            tiles.slides.get(slide.slide_id),
            findings.bags[slide.fold].get(slide.slide_id) if slide.fold else None,
            heat.get(slide.slide_id),
            findings.annotations.slides.get(slide.slide_id),
        )
        for slide in slides
    }
    return make_view(findings.study, cohort.task, cohort.synthetic, slides, jobs, findings.runtime)


def prediction_view(predictions: Predictions, final: Scored, runtime: Runtime) -> View:
    cohort, tiles, card = predictions.cohort, predictions.tiles, predictions.card
    jobs, flags = {}, {}
    for name, scores in predictions.scores.items():
        jobs[name] = layers_job(tiles.slides.get(name), predictions.bags[name], scores.tiles)
        unfamiliar, seen = scores.novelty > FLAG_ABOVE, predictions.was_seen(name)
        flags[name] = {"role": "new", "unfamiliar": unfamiliar, "seen": seen}
    slides = [
        slide.model_copy(update=flags.get(slide.slide_id))
        for slide in listed_slides(cohort, tiles, [final], predictions.failures)
    ]
    title = f"{cohort.name}, by the model of {card.study}"
    return make_view(title, card.task, card.synthetic, slides, jobs, runtime)


def make_view(
    title: str,
    task: Task,
    synthetic: bool,
    slides: list[Listed],
    jobs: Mapping[str, Job | None],
    runtime: Runtime,
) -> View:
    due = {name: job for name, job in jobs.items() if job}
    stored = runtime.here.fetch_all(due.values(), "Mapping scores") if due else []
    entries = dict(zip(due, stored, strict=True))
    layered = tuple(
        slide.model_copy(update={"layers": entry.digest})
        if (entry := entries.get(slide.slide_id))
        else slide
        for slide in slides
    )
    listing = Listing(
        title=title, outputs=task.outputs, rule=task.rule, synthetic=synthetic, slides=layered
    )
    return View(listing, entries)


def _tile_scores(
    findings: Findings, wanted: Collection[tuple[str, str]]
) -> Iterator[tuple[str, Floats]]:
    """Read the final model's tile scores of slides that are `wanted` as (fold, slide)."""
    fits = {fit.fold: fit for fit in findings.fits.fits if fit.method == FINAL}
    for fold in findings.folds.folds:
        places = {
            slide: place
            for place, slide in enumerate(fold.unseen)
            if (fold.name, slide) in wanted and findings.bags[fold.name][slide].summary.span
        }
        logits = fits[fold.name].tile_logits(list(places.values()))
        yield from zip(places, map(sigmoid, logits), strict=True)
