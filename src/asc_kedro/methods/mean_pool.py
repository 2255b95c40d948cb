"""The plain baseline: a linear model of each slide's mean embedding."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from asc_kedro.bags.padding import cached_rows
from asc_kedro.cohort.records import Fold
from asc_kedro.methods.method import Method, Seeds
from asc_kedro.methods.predictor import Logits
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.tensors import read_tensors, write_tensors
from asc_kedro.space.fold_bags import FoldBags, Slides
from asc_kedro.space.places import Places

WEIGHTS = "mean_pool.safetensors"
SHARE = 2.0


@dataclass(frozen=True)
class MeanPredictor:
    """A slide's logit is the mean of its tiles'."""

    mean: Tensor
    weight: Tensor
    bias: Tensor

    def __call__(self, features: Tensor, places: Places | None = None) -> Logits:
        parts = features.split(cached_rows(features))
        tiles = torch.cat([torch.addmm(self.bias, part - self.mean, self.weight) for part in parts])
        is_whole = places and len(places.coords) == len(tiles)
        return Logits(
            tiles.mean(0, keepdim=True), places.smooth(tiles) if places and is_whole else tiles
        )

    def save(self, folder: Path) -> None:
        write_tensors(folder / WEIGHTS, vars(self))


class MeanPool(Method):
    """The task's penalised linear model, on standardised means. It needs no seed."""

    revision = 2
    pool = "mean"
    phrase = "a linear model of each slide's mean tile"

    def recipe(self) -> Mapping[str, object]:
        return {}

    def share(self, fold: Fold) -> float:
        return SHARE

    def sentence(self, fold: Fold) -> str:
        return f"Each slide's mean embedding was scored by {fold.task.linear_model}."

    def tile_features(self, data: FoldBags, slide: str) -> Tensor:
        return data.embeddings(slide)

    def fit_on(self, data: FoldBags, slides: Slides, seeds: Seeds) -> list[MeanPredictor]:
        from sklearn.preprocessing import StandardScaler

        means, stain = torch.cat([self.features(data, s) for s in slides]), data.space.stain
        scaler = StandardScaler()
        standard = scaler.fit_transform((stain(means) if stain else means).double().cpu().numpy())
        weights, biases = data.fold.task.fit_linear(standard, data.fold.targets_of(slides))
        weight = means.new_tensor(weights / scaler.scale_[:, None])
        weight = stain.before(weight) if stain else weight
        return [MeanPredictor(means.mean(0), weight, means.new_tensor(biases))]

    @classmethod
    def load(cls, kind: str, folder: Path, device: Device) -> MeanPredictor:
        return MeanPredictor(**read_tensors(folder / WEIGHTS, device.name))
