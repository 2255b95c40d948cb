"""Simulated studies: drawn patients, the product's folds, and two ridge regressions in its blend."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from asc_kedro.cohort.folds import plan_folds
from asc_kedro.cohort.records import Cohort, Fold, Folds, Row, Task
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.evaluation.scored import Scored, join, reported
from asc_kedro.model.blend import fit_blend
from asc_kedro.model.settings import FinalSettings
from asc_kedro.model.stage import final_thresholds
from asc_kedro.runtime.arrays import Floats, Integers
from asc_kedro.runtime.errors import UserError
from asc_kedro.scoring.records import FINAL, Fit
from asc_kedro.slides.records import Source

WIDTH = 30
SIGNAL = 1.8
"""The distance between two classes' means, in standard deviations of a patient's features."""
SLIDE_NOISE, SITE_NOISE = 0.5, 0.3
PARTS = {"ridge": slice(None), "narrow": slice(WIDTH // 2)}
"""The features that each part sees."""


@dataclass(frozen=True)
class Design:
    """`sites` holds each site's number of patients and its classes' shares."""

    sites: tuple[tuple[int, tuple[float, ...]], ...] = ((60, (0.5, 0.5)),)
    settings: dict[str, Any] = field(default_factory=dict)
    most_slides: int = 1
    site_noise: float = 0
    given: str = ""
    """The column that the table has: `split`, or `fold` with one patient in each."""
    labels_by_slide: bool = False

    @property
    def task(self) -> Task:
        count = len(self.sites[0][1])
        return Task(kind="binary" if count == 2 else "multiclass", classes=tuple("abc"[:count]))


HALF, BY_SITE = (0.5, 0.5), {"folds": "site"}
DESIGNS = {
    "balanced": Design(),
    "10 to 1": Design(((110, (10 / 11, 1 / 11)),)),
    "unequal sites": Design(
        ((40, (0.7, 0.3)), (24, (0.3, 0.7)), (8, HALF), (2, HALF)), BY_SITE, site_noise=SITE_NOISE
    ),
    "unequal slides": Design(most_slides=8),
    "one-class sites": Design(((20, (1, 0)), (12, (1, 0)), (16, (0, 1)), (12, (0, 1))), BY_SITE),
    "leave-one-out": Design(((24, HALF),), given="fold"),
    "repeated": Design(settings={"repeats": 3}),
    "draws": Design(settings={"train_slides": 24, "draws": 5}),
    "given split": Design(((90, HALF),), given="split"),
    "labels by slide": Design(((40, (0.6, 0.4)),), most_slides=5, labels_by_slide=True),
    "three classes": Design(((90, (0.6, 0.25, 0.15)),)),
}


@dataclass(frozen=True)
class Sample:
    """One row a slide."""

    features: Floats
    labels: Integers
    patients: Integers
    sites: Integers


class SimulatedFit(Fit):
    """A fit whose logits are in memory."""

    held: Any

    def logits(self) -> tuple[Floats, Floats]:
        return self.held


class Population:
    def __init__(self, design: Design, signal: float, rng: np.random.Generator) -> None:
        self.design, self.rng = design, rng
        directions = np.linalg.qr(rng.normal(size=(WIDTH, len(design.task.classes))))[0].T
        self.class_means = signal / 2**0.5 * directions
        self.site_means = design.site_noise * rng.normal(size=(len(design.sites), WIDTH))

    def sample(self, sites: Integers) -> Sample:
        """Draw a patient from each of these sites. Most have few slides."""
        design, rng = self.design, self.rng
        slides = np.ceil(design.most_slides * rng.random(len(sites)) ** 2).astype(int)
        patients = np.repeat(np.arange(len(sites)), slides)
        draws = rng.random(len(patients))
        draws = draws if design.labels_by_slide else draws[: len(sites)][patients]
        limits = np.cumsum([shares for _, shares in design.sites], axis=1)[sites[patients]]
        labels = (draws[:, None] > limits[:, :-1]).sum(1)
        features = (self.site_means[sites] + rng.normal(size=(len(sites), WIDTH)))[patients]
        features += self.class_means[labels] + SLIDE_NOISE * rng.normal(size=features.shape)
        return Sample(features, labels, patients, sites[patients])

    def cohort(self) -> tuple[Sample, Cohort, Folds]:
        """Draw cohorts until one has enough of every class for its folds."""
        design = self.design
        sites = np.repeat(range(len(design.sites)), [size for size, _ in design.sites])
        while True:
            cohort = _cohort(sample := self.sample(sites), design)
            try:
                return sample, cohort, plan_folds(cohort, CohortSettings(**design.settings))
            except UserError:
                continue


def _cohort(sample: Sample, design: Design) -> Cohort:
    task, rows = design.task, {}
    targets = np.eye(len(task.classes), dtype=int)[sample.labels, -len(task.outputs) :].tolist()
    for index, patient in enumerate(sample.patients.tolist()):
        given = {"fold": str(patient), "split": ("train", "test")[patient % 2]}
        rows[str(index)] = Row(
            number=index,
            source=Source(slide_id=str(index), path=Path(f"{index}.tif")),
            patient=f"p{patient}",
            target=tuple(targets[index]),
            site=str(sample.sites[index]) if len(design.sites) > 1 else None,
            **({design.given: given[design.given]} if design.given else {}),
        )
    return Cohort(name="simulated", task=task, rows=rows)


Model = Callable[[Floats], Floats]


def _ridge(features: Floats, targets: Floats, seen: slice) -> Model:
    """Fit each output with balanced classes, as the product's methods do."""
    fitted = []
    for target in targets.T:
        weights = np.where(target, 0.5 / target.sum(), 0.5 / (1 - target).sum())
        centre = weights @ features[:, seen]
        centred = features[:, seen] - centre
        curvature = centred.T * weights @ centred + np.eye(len(centre))
        slopes = np.linalg.solve(curvature, centred.T @ (weights * (2 * target - 1)))
        fitted.append(np.append(slopes, -centre @ slopes))
    coefficients = np.transpose(fitted)
    return lambda new: new[:, seen] @ coefficients[:-1] + coefficients[-1]


def _fit_fold(sample: Sample, fold: Fold) -> tuple[list[Fit], dict[str, Model]]:
    """Return the parts' and the blend's fits, and their models."""

    def features(slides: tuple[str, ...]) -> Floats:
        return sample.features[list(map(int, slides))]

    def fitted(slides: tuple[str, ...], part: str) -> Model:
        return _ridge(features(slides), fold.targets_of(slides), PARTS[part])

    parts = {part: fitted(fold.train, part) for part in PARTS}
    checks = {
        part: [np.vstack([fitted(pair.fit, part)(features(pair.check)) for pair in fold.pairs])]
        for part in PARTS
    }
    blend = fit_blend(checks, dict.fromkeys(PARTS, 1), fold)
    models = parts | {FINAL: lambda new: blend({part: [parts[part](new)] for part in parts})}
    fits: list[Fit] = [
        SimulatedFit.model_construct(
            method=method,
            fold=fold.name,
            seed=0,
            held=(check[:, None], models[method](features(fold.test))[:, None]),
        )
        for method, (check,) in (checks | {FINAL: [blend(checks)]}).items()
    ]
    thresholds = final_thresholds(fits[-1].logits()[0], fold, FinalSettings())
    return [*fits[:-1], fits[-1].model_copy(update={"thresholds": thresholds})], models


@dataclass(frozen=True)
class Study:
    """`results` are the reported ones, and `models` each fold's, by method."""

    population: Population
    results: list[Scored]
    models: dict[str, dict[str, Model]]


def run_study(design: Design, signal: float, seed: int) -> Study:
    population = Population(design, signal, np.random.default_rng([seed, int(10 * signal)]))
    sample, cohort, folds = population.cohort()
    fitted = {fold.name: _fit_fold(sample, fold) for fold in folds.folds if fold.test}
    fits = [fit for fits, _ in fitted.values() for fit in fits]
    models = {name: models for name, (_, models) in fitted.items()}
    return Study(population, reported(list(join(cohort, folds, fits))), models)
