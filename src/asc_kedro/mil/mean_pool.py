"""The baseline: a logistic regression on each slide's mean embedding."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from asc_kedro.bags.padding import cached_rows
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.tensors import read_tensors, write_tensors
from asc_kedro.scoring.learner import Logits, Seeds, UntunedLearner
from asc_kedro.space.fold_bags import FoldBags

WEIGHTS = "mean_pool.safetensors"


@dataclass(frozen=True)
class LinearClassifier:
    """A slide's logit is the mean of its tiles'."""

    mean: Tensor
    weight: Tensor
    bias: Tensor

    def __call__(self, features: Tensor) -> Logits:
        parts = features.split(cached_rows(features))
        tiles = torch.cat([torch.addmm(self.bias, part - self.mean, self.weight) for part in parts])
        return Logits(tiles.mean(0, keepdim=True), tiles)

    def save(self, folder: Path) -> None:
        write_tensors(folder / WEIGHTS, vars(self))


class MeanPoolLearner(UntunedLearner):
    """Standardised means, balanced classes, each output against the rest. It needs no seed."""

    method = kind = "mean_pool"
    pool = "mean"

    def recipe(self, data: FoldBags) -> Mapping[str, object]:
        return {"revision": 1}

    def tile_features(self, data: FoldBags, slide: str) -> Tensor:
        return data.embeddings(slide)

    def fit(self, data: FoldBags, slides: tuple[str, ...], seeds: Seeds) -> list[LinearClassifier]:
        from sklearn.preprocessing import StandardScaler

        means = [self.features(data, slide) for slide in slides]
        scaler = StandardScaler()
        standard = scaler.fit_transform(torch.cat(means).double().cpu().numpy())
        weights, biases = data.fold.task.fit_linear(standard, data.fold.targets_of(slides))
        tensors = {
            "mean": torch.tensor(scaler.mean_),
            "weight": torch.tensor(weights / scaler.scale_[:, None]),
            "bias": torch.tensor(biases),
        }
        return [LinearClassifier(**{name: t.float() for name, t in tensors.items()})] * len(seeds)

    @staticmethod
    def load(folder: Path, device: Device) -> LinearClassifier:
        return LinearClassifier(**read_tensors(folder / WEIGHTS, device.name))
