"""INC and its baselines as methods: draw galleries, tune on the check slides, and set a threshold."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from asc_kedro.bags.records import BagSize
from asc_kedro.cohort.records import Fold
from asc_kedro.fewshot.centres import centres
from asc_kedro.fewshot.classifier import RetrievalClassifier, Stored, anchored
from asc_kedro.fewshot.galleries import Draw, draw_negative, gallery_recipe, gather, select
from asc_kedro.fewshot.records import GALLERY, TUNED, Retrieval, Tuned
from asc_kedro.fewshot.retrieval import Anchored
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.fewshot.tuning import Grid, choose, default_ks, default_similarities, unbiased_scores
from asc_kedro.fewshot.unit_space import UnitSpace
from asc_kedro.runtime.arrays import Floats, read_arrays, write_arrays
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.runtime.tensors import write_tensors
from asc_kedro.runtime.workers.load import Load
from asc_kedro.scoring.checks import part_masks
from asc_kedro.scoring.learner import Learner, Seeds, fold_identity
from asc_kedro.space.fold_bags import FoldBags, Pool
from asc_kedro.stats.thresholds import f1_threshold

CHECK = "check.safetensors"
INC_STEPS = 4
"""Besides its products, tuning and scoring cost about so many training steps a slide."""
RANKING_PRODUCTS, TILE_PRODUCTS = 100, 8000
"""Ranking one similarity, and all other work on a tile, cost about so many products."""
GALLERY_COPIES = 4
"""A gallery in use is held as stored, in fp32 and as a sketch."""
TUNING = {"clusters", "centre", "flatten", "k", "similarity", "temperature", "anchors"}
POOLS: dict[str, Pool] = {"knn_mean": "mean", "knn_max": "max"}
UNTUNED = {"flatten": (0,), "k": (5,), "similarity": (2.0,), "temperature": (1.0,), "anchors": 1}
"""For the baselines. No similarity exceeds 2, so only the best tile counts."""


@dataclass
class RetrievalLearner(Learner):
    """The baselines differ from `inc` only in what their galleries hold, and in not being tuned.

    `knn_*` hold one vector a slide; `prototype` and `simpleshot` one a side.
    """

    method: str
    settings: IncSettings
    kind = "retrieval"

    def __post_init__(self) -> None:
        self.pool = POOLS.get(self.method)
        if self.method != "inc":
            self.settings = self.settings.model_copy(
                update={**UNTUNED, "centre": self.method == "simpleshot"}
            )

    @property
    def parameters(self) -> dict[str, float | str]:
        return {"gallery_slides": self.settings.slides or "auto", "preset": self.settings.preset}

    def cost(self, fold: Fold, size: BagSize, seeds: Seeds) -> Load:
        settings, galleries = self.settings, len(fold.task.outputs) * len(seeds)
        scored, trained = settings.scored(size), settings.trained(size)
        pool = min(len(fold.train) * trained.tiles, 2 * settings.max_tiles)
        keys = min(pool, 2 * settings.clusters) if trained.tiles < size.tiles else pool
        flatnesses = len(settings.flatnesses(projected=scored.width < size.width))
        slides = flatnesses * len(fold.check) + len(fold.unseen)
        products = 0 if self.pool else slides * size.tiles * TILE_PRODUCTS
        if self.method == "inc":
            inferred = 0 if trained.tiles < size.tiles else pool**2 / 3
            drawing = flatnesses * len(fold.fitted) * inferred
            products += (slides * size.tiles * keys + drawing) * (scored.width + RANKING_PRODUCTS)
        return Load(
            steps=galleries * slides * (INC_STEPS if self.method == "inc" else 1),
            products=galleries * products,
            held=2 * scored.width * (len(fold.slides) * size.tiles + GALLERY_COPIES * 2 * pool),
        )

    def recipe(self, data: FoldBags) -> Mapping[str, object]:
        return {
            "revision": 3,
            "method": [self.method, self.settings.model_dump(include=TUNING)],
            "gallery": gallery_recipe(data, self.settings.gallery),
        }

    def learn(self, data: FoldBags, seeds: Seeds) -> list[tuple[Entry, Floats]]:
        inputs = {**self.recipe(data), "fold": fold_identity(data)}
        entries = [
            data.runtime.artifacts.fetch(
                Job("models", 2, {**inputs, "seed": seed}, partial(self._fit, data, seed))
            )
            for seed in seeds
        ]
        return [(entry, read_arrays(entry.folder / CHECK)["logits"]) for entry in entries]

    @staticmethod
    def load(folder: Path, device: Device) -> RetrievalClassifier:
        return RetrievalClassifier.load(folder, device)

    def _fit(self, data: FoldBags, seed: int, folder: Path) -> None:
        tensors: dict[str, Tensor] = {}
        outputs, logits, parts = [], [], part_masks(data.fold)
        flatnesses = self.settings.flatnesses(projected=bool(data.reduced.projection))
        for output, truth in enumerate(data.fold.targets_of(data.fold.check).T > 0):
            grids = [self._grid(data, Draw(output, seed, flat)) for flat in flatnesses]
            choice = choose(grids, truth, np.ones_like(truth))
            scores = unbiased_scores(grids, truth, parts, choice.scores)
            stored, slides = self._gallery(
                data, data.fold.train, Draw(output, seed, choice.point.flatten)
            )
            tuned = Tuned(
                chosen=choice.point,
                grid=tuple(choice.tried),
                threshold=f1_threshold(truth, choice.scores),
                scale=2 / max(float(scores.std()), 1e-6),
                slides=slides,
            )
            outputs.append(tuned)
            logits.append(tuned.scale * (scores - tuned.threshold))
            tensors |= stored.tensors(output)
        write_tensors(folder / GALLERY, tensors)
        write_arrays(folder / CHECK, {"logits": np.stack(logits, 1)[:, None]})
        Retrieval(outputs=tuple(outputs), anchors=self.settings.anchors, pool=self.pool).write(
            folder / TUNED
        )

    def _grid(self, data: FoldBags, draw: Draw) -> Grid:
        settings, fold = self.settings, data.fold
        positives = len(select(data, fold.train, draw, settings.gallery).positives)
        ks = settings.k or default_ks(min(positives, self._clusters(data) or positives))
        checked: dict[int, list[Anchored]] = {k: [] for k in ks}
        for pair in fold.pairs:
            stored, _ = self._gallery(data, pair.fit, draw)
            gallery = stored.gallery(data.device)
            for slide in pair.check:
                queries = stored.space(self.features(data, slide))
                found = anchored(queries, gallery, list(checked), settings.anchors)
                for slides, own in zip(checked.values(), found, strict=True):
                    slides.append(own)
        similarities = settings.similarity or default_similarities(checked[ks[0]])
        return Grid(checked, similarities, settings.temperature, draw.flatten)

    def _clusters(self, data: FoldBags) -> int | None:
        return self.settings.clusters if data.reduced.chosen else None

    def _gallery(self, data: FoldBags, slides: tuple[str, ...], draw: Draw) -> tuple[Stored, int]:
        """Return a gallery, and its number of positive slides."""
        selection = select(data, slides, draw, self.settings.gallery)
        count = len(selection.slides)
        if self.pool:
            places = selection.slides, draw_negative(data, slides, draw, count)
            sides = [torch.cat([self.features(data, slides[p]) for p in own]) for own in places]
        else:
            sides = [
                gather(data, slides, rows) for rows in (selection.positives, selection.negatives)
            ]
        space = UnitSpace.of(*sides, centred=self.settings.centre, flatten=draw.flatten)
        if self.method in ("prototype", "simpleshot"):
            sides = [space(side).mean(0, keepdim=True) + space.centre for side in sides]
        elif self.method == "inc" and (clusters := self._clusters(data)):
            sides = [centres(side, space, clusters) for side in sides]
        return Stored(sides[0], sides[1], space), count
