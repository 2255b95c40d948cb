"""INC as a method: draw galleries, tune on the check slides, and set a threshold."""

from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

import numpy as np
from torch import Tensor

from asc_kedro.bags.records import BagSize
from asc_kedro.cohort.records import Fold
from asc_kedro.fewshot.centres import centres
from asc_kedro.fewshot.galleries import Draw, Selection, gather, select
from asc_kedro.fewshot.predictor import RetrievalPredictor, Stored, anchored
from asc_kedro.fewshot.records import Retrieval, Tuned
from asc_kedro.fewshot.retrieval import Anchored
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.fewshot.tuning import Grid, choose, default_ks, default_similarities, unbiased_scores
from asc_kedro.fewshot.unit_space import UnitSpace
from asc_kedro.methods.checks import part_masks
from asc_kedro.methods.method import Fitted, Method, Seeds
from asc_kedro.methods.tile_labels import annotated_slides
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.workers.load import Load
from asc_kedro.space.fold_bags import FoldBags, Slides
from asc_kedro.stats.thresholds import f1_threshold

SHARE_PER_SLIDE, LARGEST_SHARE = 2, 16
"""Its share of the blend grows with each annotated slide."""
INC_STEPS = 4
"""Besides its products, tuning and scoring cost about so many training steps a slide."""
RANKING_PRODUCTS, TILE_PRODUCTS = 100, 8000
"""Ranking one similarity, and all other work on a tile, cost about so many products."""
GALLERY_COPIES = 4
"""A gallery in use is held as stored, in fp32 and as a sketch."""
UNUSED = {"preset", "repeats", "baselines", "curve"}
"""The settings that no single fit depends on."""


class Inc(Method):
    """Each seed draws its own galleries, one for each output."""

    revision = 4
    uses_annotations = True
    has_tile_gallery: ClassVar[bool] = True
    phrase = "retrieval of the most similar tiles of the training slides"
    settings: IncSettings

    def fit(self, data: FoldBags, seeds: Seeds) -> list[Fitted]:
        return [self._fit(data, seed) for seed in seeds]

    @classmethod
    def load(cls, kind: str, folder: Path, device: Device) -> RetrievalPredictor:
        return RetrievalPredictor.load(folder, device)

    def sides(self, data: FoldBags, slides: Slides, draw: Draw, drawn: Selection) -> list[Tensor]:
        """Give a gallery's positive and its negative embeddings."""
        return [gather(data, slides, rows) for rows in (drawn.positives, drawn.negatives)]

    def summary(self, data: FoldBags, side: Tensor, space: UnitSpace) -> Tensor:
        """Give what a gallery keeps of one side."""
        return centres(side, space, self.settings.clusters) if data.space.mined else side

    def obstacle(self, fold: Fold) -> str | None:
        if fold.task.has_classes:
            return None
        return f"INC was left out: it retrieves examples of classes, and this {fold.task.kind} task has none."

    def share(self, fold: Fold) -> float:
        """From slide labels alone it is too weak to add to the others."""
        return min(LARGEST_SHARE, SHARE_PER_SLIDE * float(annotated_slides(fold).mean()))

    def seed_groups(self, size: BagSize) -> list[Seeds]:
        return [(seed,) for seed in range(self.settings.galleries(size))]

    def recipe(self) -> Mapping[str, object]:
        return self.settings.model_dump(exclude=UNUSED)

    def cost(self, fold: Fold, size: BagSize, seeds: Seeds) -> Load:
        settings, galleries = self.settings, len(fold.task.outputs) * len(seeds)
        scored, trained = settings.scored(size), settings.trained(size)
        pool = min(len(fold.train) * trained.tiles, 2 * settings.max_tiles)
        keys = min(pool, 2 * settings.clusters) if trained.tiles < size.tiles else pool
        flatnesses = len(settings.flatnesses(projected=scored.width < size.width))
        slides = flatnesses * len(fold.check) + len(fold.unseen)
        products = 0 if self.pool else slides * size.tiles * TILE_PRODUCTS
        if self.has_tile_gallery:
            inferred = 0 if trained.tiles < size.tiles else pool**2 / 3
            drawing = flatnesses * len(fold.fitted) * inferred
            products += (slides * size.tiles * keys + drawing) * (scored.width + RANKING_PRODUCTS)
        return Load(
            steps=galleries * slides * (INC_STEPS if self.has_tile_gallery else 1),
            products=galleries * products,
            held=2 * scored.width * (len(fold.slides) * size.tiles + GALLERY_COPIES * 2 * pool),
        )

    def sentence(self, fold: Fold) -> str:
        source = "annotations" if fold.annotations else "slide labels"
        return (
            "Slides were classified by retrieval (INC, MICCAI 2024) from galleries of training tiles, "
            f"which were labelled from the {source}."
        )

    @property
    def parameters(self) -> dict[str, float | str]:
        return {"gallery_slides": self.settings.slides or "auto", "preset": self.settings.preset}

    def _fit(self, data: FoldBags, seed: int) -> Fitted:
        outputs, galleries, logits, parts = [], [], [], part_masks(data.fold)
        flatnesses = self.settings.flatnesses(projected=bool(self.settings.directions(data.size)))
        for output, truth in enumerate(data.fold.targets_of(data.fold.check).T > 0):
            grids = [self._grid(data, Draw(output, seed, flat)) for flat in flatnesses]
            choice = choose(grids, truth, np.ones_like(truth))
            scores = unbiased_scores(grids, truth, parts, choice.scores)
            draw = Draw(output, seed, choice.point.flatten)
            tuned = Tuned(
                chosen=choice.point,
                grid=tuple(choice.tried),
                threshold=f1_threshold(truth, choice.scores),
                scale=2 / max(float(scores.std()), 1e-6),
                slides=len(select(data, data.fold.train, draw, self.settings.gallery).slides),
            )
            outputs.append(tuned)
            galleries.append(self._gallery(data, data.fold.train, draw))
            logits.append(tuned.scale * (scores - tuned.threshold))
        retrieval = Retrieval(outputs=tuple(outputs), anchors=self.settings.anchors, pool=self.pool)
        predictor = RetrievalPredictor(retrieval, galleries, data.device)
        return Fitted(predictor, np.stack(logits, 1)[:, None])

    def _grid(self, data: FoldBags, draw: Draw) -> Grid:
        settings, fold = self.settings, data.fold
        positives = len(select(data, fold.train, draw, settings.gallery).positives)
        ks = settings.k or default_ks(
            min(positives, settings.clusters) if data.space.mined else positives
        )
        checked: dict[int, list[Anchored]] = {k: [] for k in ks}
        for pair in fold.pairs:
            stored = self._gallery(data, pair.fit, draw)
            gallery = stored.gallery(data.device)
            for slide in pair.check:
                queries = stored.space(self.features(data, slide))
                found = anchored(
                    queries, gallery, list(checked), settings.anchors, data.places(slide)
                )
                for slides, anchors in zip(checked.values(), found, strict=True):
                    slides.append(anchors)
        similarities = settings.similarity or default_similarities(checked[ks[0]])
        return Grid(checked, similarities, settings.temperature, draw.flatten)

    def _gallery(self, data: FoldBags, slides: Slides, draw: Draw) -> Stored:
        sides = self.sides(data, slides, draw, select(data, slides, draw, self.settings.gallery))
        space = UnitSpace.of(*sides, centred=self.settings.centre, flatten=draw.flatten)
        positives, negatives = (self.summary(data, side, space) for side in sides)
        return Stored(positives, negatives, space)
