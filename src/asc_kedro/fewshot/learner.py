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
from asc_kedro.fewshot.classifier import PARTS, RetrievalClassifier, anchored, pooled
from asc_kedro.fewshot.galleries import draw_negative, gallery_recipe, gather, select
from asc_kedro.fewshot.records import GALLERY, TUNED, Retrieval, Tuned
from asc_kedro.fewshot.retrieval import Anchored, Gallery, centre_of, unit
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.fewshot.tuning import default_ks, default_similarities, sequential_grid
from asc_kedro.runtime.arrays import Floats, read_arrays, write_arrays
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.store import Entry, Job
from asc_kedro.runtime.tensors import write_tensors
from asc_kedro.scoring.learner import Learner, fold_identity
from asc_kedro.stats.thresholds import f1_threshold

CHECK = "check.safetensors"
POOLS: dict[str, Literal["mean", "max"]] = {"knn_mean": "mean", "knn_max": "max"}
SLIDE_NEIGHBOURS = 5
ANCHOR_ALONE = 2.0
"""No similarity exceeds this, so only the anchor counts."""


@dataclass
class RetrievalLearner(Learner):
    """The baselines differ from `inc` only in what their galleries hold, and in not being tuned.

    `knn_*` hold one vector a slide; `prototype` and `simpleshot` one a side.
    """

    method: str
    settings: IncSettings
    kind = "retrieval"

    @property
    def parameters(self) -> dict[str, float | str]:
        return {"gallery_slides": self.settings.slides or "auto", "preset": self.settings.preset}

    def recipe(self, data: FoldBags, seed: int) -> Mapping[str, object]:
        tuning = self.settings.model_dump(
            include={"centre", "k", "similarity", "temperature", "anchors"}
        )
        return {
            "revision": 1,
            "method": [self.method, tuning if self.method == "inc" else None],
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
            sides, slides = self._sides(data, data.fold.train, output, seed)
            tuned, scores = self._tune(data, output, seed, slides, (len(sides[0]), len(sides[1])))
            outputs.append(tuned)
            logits.append(tuned.scale * (scores - tuned.threshold))
            tensors |= {
                f"{output}.{part}": tensor for part, tensor in zip(PARTS, sides, strict=True)
            }
        write_tensors(folder / GALLERY, tensors)
        write_arrays(folder / CHECK, {"logits": np.stack(logits, 1)[:, None]})
        Retrieval(outputs=tuple(outputs), anchors=self._anchors, pool=POOLS.get(self.method)).write(
            folder / TUNED
        )

    def _tune(
        self, data: FoldBags, output: int, seed: int, slides: int, tiles: tuple[int, int]
    ) -> tuple[Tuned, Floats]:
        settings, is_inc = self.settings, self.method == "inc"
        ks = (
            list(dict.fromkeys(settings.k or default_ks(tiles[0])))
            if is_inc
            else [SLIDE_NEIGHBOURS]
        )
        checked: dict[int, list[Anchored]] = {k: [] for k in ks}
        for pair in data.fold.pairs:
            gallery = Gallery.around(*self._sides(data, pair.fit, output, seed)[0])
            for slide in pair.check:
                query = pooled(data.features(slide), POOLS.get(self.method))
                for k, own in zip(
                    ks, anchored(query, gallery, ks, self._anchors, data.device), strict=True
                ):
                    checked[k].append(own)
        truth = data.fold.targets_of(data.fold.check)[:, output] > 0
        similarities = settings.similarity or default_similarities(checked[ks[0]])
        grid = (similarities, settings.temperature) if is_inc else ([ANCHOR_ALONE], [1.0])
        chosen, tried, scores = sequential_grid(checked, truth, *grid)
        tuned = Tuned(
            chosen=chosen,
            grid=tuple(tried),
            threshold=f1_threshold(truth, scores),
            scale=2 / max(float(scores.std()), 1e-6),
            slides=slides,
            tiles=tiles,
        )
        return tuned, scores

    def _sides(
        self, data: FoldBags, slides: tuple[str, ...], output: int, seed: int
    ) -> tuple[tuple[Tensor, Tensor, Tensor], int]:
        """Return a gallery's positives, negatives and centre, and its number of positive slides."""
        selection = select(data, slides, output, seed, self.settings.gallery)
        count = len(selection.slides)
        if pool := POOLS.get(self.method):
            places = selection.slides, draw_negative(data, slides, output, seed, count)
            sides = [
                torch.cat([pooled(data.features(slides[p]), pool) for p in own]) for own in places
            ]
        else:
            sides = [
                gather(data, slides, rows) for rows in (selection.positives, selection.negatives)
            ]
        centred = self.settings.centre if self.method == "inc" else self.method == "simpleshot"
        centre = centre_of(*sides) * centred
        if self.method in ("prototype", "simpleshot"):
            sides = [unit(side, centre).mean(0, keepdim=True) + centre for side in sides]
        return (sides[0], sides[1], centre), count

    @property
    def _anchors(self) -> int:
        return self.settings.anchors if self.method == "inc" else 1
