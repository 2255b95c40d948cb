"""Applying a model to new slides or features, by the study's own tiling and embedding."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from asc_kedro.bags.copies import is_copy
from asc_kedro.bags.importing import import_features
from asc_kedro.bags.records import Bag
from asc_kedro.cohort.covariates import Covariates
from asc_kedro.cohort.description import describe
from asc_kedro.cohort.new_slides import read_new_slides
from asc_kedro.cohort.patients import with_patients_in_names
from asc_kedro.cohort.records import Cohort
from asc_kedro.cohort.seen import SEEN, Overlap, Seen
from asc_kedro.cohort.settings import NO_COLUMN, CohortSettings, Columns
from asc_kedro.encoders.bagging import Request, make_bags
from asc_kedro.model.joint import cohorts_by_encoder, joint_scores
from asc_kedro.model.model import Model, Scores
from asc_kedro.model.recognition import Recognition
from asc_kedro.model.records import ModelCard
from asc_kedro.model.shift import Batch
from asc_kedro.model.sites import SiteCheck, check_sites
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.progress import say
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.slides.records import Imported, Tiles
from asc_kedro.slides.settings import Mpp
from asc_kedro.slides.stage import tile_slides

SCORES = "scores.safetensors"
UNPLACED = "scored without their tiles' coordinates, which this model uses, so scores may run high"


@dataclass(frozen=True)
class Predictions:
    """Each slide has either scores or a reason among `failures`."""

    card: ModelCard
    known: Batch
    cohort: Cohort
    tiles: Tiles
    bags: dict[str, Bag]
    scores: dict[str, Scores]
    failures: dict[str, str]
    overlap: Overlap
    unplaced: frozenset[str] = frozenset()

    def reason(self, slide: str) -> str:
        """Say why the slide failed, or why its score is less sure."""
        return UNPLACED if slide in self.unplaced else self.failures.get(slide, "")

    def was_seen(self, slide: str) -> bool:
        """Tell whether the model was made from this slide, from a copy of it, or from its patient."""
        return slide in self.overlap.slides or slide in self.overlap.of_patients

    @cached_property
    def sites(self) -> SiteCheck:
        """What the model has seen would hide a new site, so it is left out."""
        means = {name: s.mean for name, s in self.scores.items() if not self.was_seen(name)}
        return check_sites(self.known, [self.cohort.rows[name] for name in means], means)


def predict_slides(
    model: Model, slides: Path, settings: CohortSettings, mpp: Mpp | None, runtime: Runtime
) -> Predictions:
    """Score a file, a folder or a table. Columns that `settings` does not name are the study's."""
    remembered = {role: name for role, name in model.card.columns if name != NO_COLUMN}
    named = {role: name for role, name in settings.columns if name}
    settings = settings.model_copy(update={"columns": Columns(**remembered | named)})
    cohort = read_new_slides(slides, model.card.task, settings, mpp, model.card.codings)
    if cohort.headers:
        say(describe(cohort))
    else:
        cohort = with_patients_in_names(cohort)
    return predict_cohort(model, cohort, runtime, settings.same_patient_ids)


def predict_cohort(
    model: Model, cohort: Cohort, runtime: Runtime, same_patient_ids: bool | None = None
) -> Predictions:
    apply = _by_several if model.branches else _by_one
    predictions = apply(model, cohort, runtime, same_patient_ids)
    for note in predictions.cohort.notes[len(cohort.notes) :]:
        say(note)
    return predictions


def _by_several(
    model: Model, cohort: Cohort, runtime: Runtime, same_patient_ids: bool | None
) -> Predictions:
    """A slide fails if it does for any encoder, and was seen if any has seen it."""
    alone = {
        name: _by_one(model.branches[name], slides, runtime, same_patient_ids)
        for name, slides in cohorts_by_encoder(model, cohort).items()
    }
    first, every = next(iter(alone.values())), alone.values()
    failures = {slide: why for found in reversed(every) for slide, why in found.failures.items()}
    scores = {
        slide: joint_scores(
            model.card,
            {name: (found.bags[slide], found.scores[slide]) for name, found in alone.items()},
            row.covariates,
        )
        for slide, row in cohort.rows.items()
        if slide not in failures
    }
    seen = {slide for found in every for slide in found.overlap.slides}
    notes = tuple(dict.fromkeys(note for found in every for note in found.cohort.notes))
    return replace(
        first,
        card=model.card,
        cohort=first.cohort.model_copy(update={"notes": notes}),
        scores=scores,
        failures=failures,
        overlap=replace(first.overlap, slides=seen),
        unplaced=frozenset(slide for found in every for slide in found.unplaced).difference(
            failures
        ),
    )


def _by_one(
    model: Model, cohort: Cohort, runtime: Runtime, same_patient_ids: bool | None
) -> Predictions:
    if names := cohort.feature_columns:
        raise UserError(
            f"{cohort.name} has features of {' and '.join(names)}, but the model has one encoder. "
            "Name its column with cohort.columns.features."
        )
    recognition = Recognition(model.card, Seen.at(model.folder / SEEN), cohort, same_patient_ids)
    sources, encoder = cohort.sources, model.encoder
    if not encoder and not all(source.features for source in sources):
        raise UserError(
            f"The model in {model.folder} was fitted on another tool's features, and cannot embed "
            "slides. Give it features from the same encoder."
        )
    # Asking for the device here also makes a missing one fail the run, rather than each slide.
    rounds = runtime.machine.precision != "fp32"
    if rounds and runtime.precision == "auto" and model.card.precision == "float32":
        runtime = runtime.model_copy(update={"precision": "fp32"})
    tiles = tile_slides(
        sources, model.card.tiles, runtime, import_features(sources, runtime, model.card.tiles)
    )
    made: dict[str, Bag | UserError] = {
        name: Bag.at(features.entry) for name, features in tiles.imported.items()
    }
    if tiles.slides:
        # Any question about patients comes before the hours of embedding.
        recognition.overlap(tiles, (), runtime.artifacts)
    if encoder:
        requests = [Request(encoder, name) for name in tiles.slides if name not in made]
        made |= {request.slide: bag for request, bag in make_bags(requests, tiles, runtime).items()}
    bags = {name: bag for name, bag in made.items() if isinstance(bag, Bag)}
    failures = tiles.failures | {
        name: str(error) for name, error in made.items() if name not in bags
    }
    jobs = {
        name: _scoring(model, bag, tiles.imported.get(name), cohort.rows[name].covariates)
        for name, bag in bags.items()
    }
    results = dict(zip(jobs, runtime.attempt_all(jobs.values(), "Scoring"), strict=True))
    failures |= {name: str(why) for name, why in results.items() if isinstance(why, UserError)}
    scores = {
        name: Scores.read(entry.folder / SCORES)
        for name in cohort.rows
        if isinstance(entry := results.get(name), Entry)
    }
    copies = [name for name, scored in scores.items() if is_copy(scored.mean, model.means)]
    overlap = recognition.overlap(tiles, copies, runtime.artifacts)
    uses_context = any(part.context for part in model.card.parts)
    unplaced = [name for name in scores if uses_context and bags[name].coords() is None]
    notes = [
        *recognition.notes(overlap),
        *([f"{len(unplaced)} slides were {UNPLACED}."] if unplaced else []),
    ]
    cohort = cohort.model_copy(update={"notes": (*cohort.notes, *notes)})
    return Predictions(
        model.card, model.known, cohort, tiles, bags, scores, failures, overlap, frozenset(unplaced)
    )


def _scoring(model: Model, bag: Bag, imported: Imported | None, covariates: Covariates) -> Job:
    def write(folder: Path) -> None:
        features = bag.features()
        if imported:
            model.check_features(features, imported.facts)
        model.score(features, covariates, bag.coords()).write(folder / SCORES)

    inputs = {
        "model": model.identity,
        "bag": bag.entry.digest,
        "facts": imported and imported.facts,
        "covariates": covariates,
    }
    return Job("predictions", 6, inputs, write)
