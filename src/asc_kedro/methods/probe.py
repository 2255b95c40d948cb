"""The probe: a linear classifier of tiles, fitted in closed form from annotations."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from asc_kedro.bags.records import BagSize
from asc_kedro.cohort.records import Fold
from asc_kedro.methods.method import Method, Seeds
from asc_kedro.methods.predictor import Logits
from asc_kedro.methods.tile_labels import annotated, annotated_slides
from asc_kedro.runtime.arrays import Mask
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.tensors import read_tensors, write_tensors
from asc_kedro.runtime.workers.load import Load
from asc_kedro.slides.annotations.labels import NEGATIVE, POSITIVE
from asc_kedro.space.fold_bags import FoldBags, Slides
from asc_kedro.space.places import Places
from asc_kedro.stats.loss import balancing_weights

FILE = "probe.safetensors"
HIGHEST, ROUNDS, SHRINKAGE = 3, 3, 0.5
NORMAL_TILES, NORMAL_QUANTILE = 16_384, 0.8
LOGIT_SPREAD, TILE_PASSES = 3, 200
SHARE_PER_SLIDE, LARGEST_SHARE = 2, 16
"""Its share of the blend grows with each annotated slide."""


@dataclass(frozen=True)
class ProbePredictor:
    """Shapes: weight (width, outputs); bias (outputs,)."""

    weight: Tensor
    bias: Tensor

    def __call__(self, features: Tensor, places: Places | None = None) -> Logits:
        """A slide's logit is the mean of its three highest tiles'."""
        tiles = torch.addmm(self.bias, features.float(), self.weight)
        tiles = places.smooth(tiles) if places else tiles
        return Logits(
            tiles.topk(min(HIGHEST, len(tiles)), dim=0).values.mean(0, keepdim=True), tiles
        )

    def save(self, folder: Path) -> None:
        write_tensors(folder / FILE, vars(self))


class Probe(Method):
    """A linear discriminant between lesion and normal tiles, for each output. It needs no seed."""

    uses_annotations = True
    phrase = "a linear classifier of tiles, taught by the annotations"

    def fit_on(self, data: FoldBags, slides: Slides, seeds: Seeds) -> list[ProbePredictor]:
        targets = data.fold.targets_of(slides)
        directions = [_direction(data, slides, output) for output in range(targets.shape[1])]
        weight = torch.stack(directions, 1) / data.standardiser.scale[:, None]
        plain = ProbePredictor(weight, weight.new_zeros(weight.shape[1]))
        logits = torch.cat([plain(data.features(s), data.places(s)).slide for s in slides])
        middle = (logits * logits.new_tensor(balancing_weights(targets))).mean(0)
        scale = LOGIT_SPREAD / logits.std(0).clamp(min=1e-6)
        return [ProbePredictor(weight * scale, -middle * scale)]

    @classmethod
    def load(cls, kind: str, folder: Path, device: Device) -> ProbePredictor:
        return ProbePredictor(**read_tensors(folder / FILE, device.name))

    def obstacle(self, fold: Fold) -> str | None:
        """Most cohorts have no annotation, which needs no remark."""
        return None if fold.task.has_classes and annotated_slides(fold).any() else ""

    def share(self, fold: Fold) -> float:
        return min(LARGEST_SHARE, max(1, SHARE_PER_SLIDE * float(annotated_slides(fold).mean())))

    def recipe(self) -> Mapping[str, object]:
        return {"standardise": self.settings.standardise}

    def cost(self, fold: Fold, size: BagSize, seeds: Seeds) -> Load:
        slides = sum(map(len, fold.fitted)) * len(fold.task.outputs) * ROUNDS
        return Load(steps=slides, products=slides * self.settings.scored(size).values * TILE_PASSES)

    def sentence(self, fold: Fold) -> str:
        return (
            "In a method added by asc-kedro, tiles were scored by a linear discriminant fitted to "
            "the annotations, and a slide by the mean of its three highest."
        )


def _direction(data: FoldBags, slides: Slides, output: int) -> Tensor:
    """Set lesion tiles against normal ones, in the metric of the negative slides' tiles.

    That metric makes it forgiving of outlines that are rough or incomplete. Positive slides without
    an outline then add the tiles that are clearly of either kind, so that a few outlines go far.
    """
    is_positive = data.fold.targets_of(slides)[:, output] > 0
    labels, negatives = annotated(data, slides, output), np.flatnonzero(~is_positive).tolist()
    unknown = [place for place in np.flatnonzero(is_positive).tolist() if place not in labels]

    def tiles(place: int) -> Tensor:
        return data.standardiser(data.features(slides[place]))

    wanted = max(1, NORMAL_TILES // len(negatives))
    normal = torch.cat([(bag := tiles(p))[:: max(1, len(bag) // wanted)] for p in negatives])
    inverse = _shrunk_inverse(normal)
    count = sum(data.bags[slides[place]].summary.count for place in negatives)
    known = normal.new_zeros(2, 1 + normal.shape[1])
    known[0] = count * torch.cat([normal.new_ones(1), normal.mean(0)])
    for place, kinds in labels.items():
        known += _sums(tiles(place), np.stack([kinds == NEGATIVE, kinds == POSITIVE]))

    def discriminant(sums: Tensor) -> Tensor:
        means = sums[:, 1:] / sums[:, :1]
        return inverse @ (means[1] - means[0])

    if labels:
        direction = discriminant(known)
    elif (scorers := data.scorers(slides)) is not None:
        direction = scorers[output] * data.standardiser.scale
    else:
        direction = inverse @ (
            torch.stack([tiles(p).mean(0) for p in unknown]).mean(0) - normal.mean(0)
        )
    for _ in range(ROUNDS if unknown else 0):
        high = torch.stack([(tiles(place) @ direction).max() for place in negatives]).median()
        low, sums = (normal @ direction).quantile(NORMAL_QUANTILE), known.clone()
        for bag in map(tiles, unknown):
            scores = bag @ direction
            cut = high.minimum(scores.topk(min(HIGHEST, len(scores))).values[-1])
            sums += _sums(bag, torch.stack([scores < low.minimum(cut), scores >= cut]))
        direction = discriminant(sums)
    return direction


def _sums(tiles: Tensor, masks: Tensor | Mask) -> Tensor:
    """Count and add up the tiles that each row of `masks` marks: (rows, 1 + width)."""
    marks = torch.as_tensor(masks).to(tiles)
    return torch.cat([marks.sum(1, keepdim=True), marks @ tiles], 1)


def _shrunk_inverse(tiles: Tensor) -> Tensor:
    covariance = torch.atleast_2d(tiles.T.cov(correction=0))
    ridge = SHRINKAGE * covariance.diagonal().mean().clamp(min=1e-6)
    shrunk = covariance + ridge * torch.eye(len(covariance)).to(tiles)
    return torch.cholesky_inverse(torch.linalg.cholesky(shrunk))
