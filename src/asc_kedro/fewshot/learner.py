"""INC and its baselines as methods: draw galleries, tune on the check slides, and set a threshold."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from asc_kedro.bags.memory import FoldBags
from asc_kedro.bags.records import BagSize
from asc_kedro.cohort.records import Fold
from asc_kedro.fewshot.classifier import RetrievalClassifier, Stored, anchored, pooled
from asc_kedro.fewshot.galleries import Draw, draw_negative, gallery_recipe, gather, select
from asc_kedro.fewshot.records import GALLERY, TUNED, GridPoint, Retrieval, Tuned
from asc_kedro.fewshot.retrieval import Anchored
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.fewshot.space import Space
from asc_kedro.fewshot.tuning import default_ks, default_similarities, sequential_grid
from asc_kedro.runtime.arrays import Floats, read_arrays, write_arrays
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.runtime.tensors import write_tensors
from asc_kedro.runtime.workers.load import Load
from asc_kedro.scoring.learner import Learner, fold_identity
from asc_kedro.stats.thresholds import f1_threshold

CHECK = "check.safetensors"
INC_STEPS = 8
"""Tuning and scoring cost about so many training steps a slide."""
GALLERY_COPIES = 4
"""A gallery in use is held as stored, in fp32 and as a sketch."""
TUNING = {"centre", "flatten", "k", "similarity", "temperature", "anchors"}
POOLS: dict[str, Literal["mean", "max"]] = {"knn_mean": "mean", "knn_max": "max"}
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
        if self.method != "inc":
            self.settings = self.settings.model_copy(
                update={**UNTUNED, "centre": self.method == "simpleshot"}
            )

    @property
    def parameters(self) -> dict[str, float | str]:
        return {"gallery_slides": self.settings.slides or "auto", "preset": self.settings.preset}

    def cost(self, fold: Fold, size: BagSize) -> Load:
        outputs = len(fold.task.outputs)
        gallery = min(len(fold.train), 2 * self.settings.max_tiles / size.tiles)
        return Load(
            steps=len(fold.slides) * outputs * (INC_STEPS if self.method == "inc" else 1),
            values=size.values,
            held=len(fold.slides) + GALLERY_COPIES * (1 + outputs) * gallery,
        )

    def recipe(self, data: FoldBags, seed: int) -> Mapping[str, object]:
        return {
            "revision": 2,
            "method": [self.method, self.settings.model_dump(include=TUNING)],
            "gallery": gallery_recipe(data, self.settings.gallery),
            "seed": seed,
        }

    def learn(self, data: FoldBags, seed: int) -> tuple[Entry, Floats]:
        inputs = {**self.recipe(data, seed), "fold": fold_identity(data)}
        entry = data.runtime.artifacts.fetch(
            Job("models", 1, inputs, partial(self._fit, data, seed))
        )
        return entry, read_arrays(entry.folder / CHECK)["logits"]

    @staticmethod
    def load(folder: Path, device: Device) -> RetrievalClassifier:
        return RetrievalClassifier.load(folder, device)

    def _fit(self, data: FoldBags, seed: int, folder: Path) -> None:
        tensors: dict[str, Tensor] = {}
        outputs, logits = [], []
        for output in range(len(data.fold.task.outputs)):
            grids = [
                self._tune(data, Draw(output, seed, flatten)) for flatten in self.settings.flatten
            ]
            chosen, _, scores = max(grids, key=lambda grid: grid[0].auc)
            stored, slides = self._gallery(
                data, data.fold.train, Draw(output, seed, chosen.flatten)
            )
            tuned = Tuned(
                chosen=chosen,
                grid=tuple(point for grid in grids for point in grid[1]),
                threshold=f1_threshold(
                    data.fold.targets_of(data.fold.check)[:, output] > 0, scores
                ),
                scale=2 / max(float(scores.std()), 1e-6),
                slides=slides,
            )
            outputs.append(tuned)
            logits.append(tuned.scale * (scores - tuned.threshold))
            tensors |= stored.tensors(output)
        write_tensors(folder / GALLERY, tensors)
        write_arrays(folder / CHECK, {"logits": np.stack(logits, 1)[:, None]})
        Retrieval(
            outputs=tuple(outputs), anchors=self.settings.anchors, pool=POOLS.get(self.method)
        ).write(folder / TUNED)

    def _tune(self, data: FoldBags, draw: Draw) -> tuple[GridPoint, list[GridPoint], Floats]:
        settings, fold = self.settings, data.fold
        positives = len(select(data, fold.train, draw, settings.gallery).positives)
        ks = list(dict.fromkeys(settings.k or default_ks(positives)))
        checked: dict[int, list[Anchored]] = {k: [] for k in ks}
        for pair in fold.pairs:
            stored, _ = self._gallery(data, pair.fit, draw)
            gallery = stored.gallery(data.device)
            for slide in pair.check:
                queries = stored.space(pooled(data.features(slide), POOLS.get(self.method)))
                for k, own in zip(
                    ks, anchored(queries, gallery, ks, settings.anchors), strict=True
                ):
                    checked[k].append(own)
        truth = fold.targets_of(fold.check)[:, draw.output] > 0
        similarities = settings.similarity or default_similarities(checked[ks[0]])
        return sequential_grid(checked, truth, similarities, settings.temperature, draw.flatten)

    def _gallery(self, data: FoldBags, slides: tuple[str, ...], draw: Draw) -> tuple[Stored, int]:
        """Return a gallery, and its number of positive slides."""
        selection = select(data, slides, draw, self.settings.gallery)
        count = len(selection.slides)
        if pool := POOLS.get(self.method):
            places = selection.slides, draw_negative(data, slides, draw, count)
            sides = [
                torch.cat([pooled(data.features(slides[p]), pool) for p in own]) for own in places
            ]
        else:
            sides = [
                gather(data, slides, rows) for rows in (selection.positives, selection.negatives)
            ]
        space = Space.of(*sides, centred=self.settings.centre, flatten=draw.flatten)
        if self.method in ("prototype", "simpleshot"):
            sides = [space(side).mean(0, keepdim=True) + space.centre for side in sides]
        return Stored(sides[0], sides[1], space), count
