"""Gathering the slides of a study, or of a prediction, with their results and their layers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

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

    def files(self) -> Files:
        """Give what `asc-kedro view` reads. With these it needs neither the store nor the project."""
        files: Files = {layers_file(e.digest): e.folder / LAYERS for e in self.entries.values()}
        return files | {INDEX: self.listing.dumps().encode()}


def study_view(findings: Findings) -> View:
    cohort, tiles, scores = findings.cohort, findings.tiles, _one_result_each(findings)
    trained = {slide for fold in findings.folds.folds for slide in fold.train}
    slides = listed_slides(cohort, tiles, scores, tiles.failures, trained)
    heat = dict(_tile_scores(findings, scores))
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


def prediction_view(predictions: Predictions, table: pd.DataFrame, runtime: Runtime) -> View:
    cohort, tiles, card = predictions.cohort, predictions.tiles, predictions.card
    slides = listed_slides(cohort, tiles, table, predictions.failures)
    jobs = {
        name: layers_job(tiles.slides.get(name), predictions.bags[name], scores.tiles)
        for name, scores in predictions.scores.items()
    }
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
    entries = dict(zip(due, runtime.here.fetch_all(due.values(), "Mapping scores"), strict=True))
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


def _one_result_each(findings: Findings) -> pd.DataFrame:
    """Take a slide's result from the first fold that tested it, or else from the shipped model."""
    finals = findings.predictions[findings.predictions["method"] == FINAL]
    is_test, is_shipped = finals["split"] == "test", finals["fold"] == findings.folds.shipped.name
    return pd.concat([finals[is_test], finals[is_shipped], finals]).drop_duplicates("slide_id")


def _tile_scores(findings: Findings, results: pd.DataFrame) -> Iterator[tuple[str, Floats]]:
    fits = {fit.fold: fit for fit in findings.fits.fits if fit.method == FINAL}
    for fold in findings.folds.folds:
        wanted, bags = (
            set(results["slide_id"][results["fold"] == fold.name]),
            findings.bags[fold.name],
        )
        places = {
            slide: place
            for place, slide in enumerate(fold.unseen)
            if slide in wanted and bags[slide].summary.span
        }
        logits = fits[fold.name].tile_logits(list(places.values()))
        yield from zip(places, map(sigmoid, logits), strict=True)
