"""The baseline: a logistic regression on each slide's mean embedding."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from asc_kedro.bags.memory import FoldBags
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.tensors import read_tensors, write_tensors
from asc_kedro.scoring.learner import Logits, UntunedLearner

WEIGHTS = "mean_pool.safetensors"
INVERSE_PENALTY = 1.0


@dataclass(frozen=True)
class LinearClassifier:
    """A slide's logit is the mean of its tiles'."""

    mean: Tensor
    weight: Tensor
    bias: Tensor

    def __call__(self, features: Tensor) -> Logits:
        tiles = torch.addmm(self.bias, features - self.mean, self.weight)
        return Logits(tiles.mean(0, keepdim=True), tiles)


class MeanPoolLearner(UntunedLearner):
    """Standardised means, balanced classes, each output against the rest. It needs no seed."""

    method = kind = "mean_pool"

    def recipe(self, data: FoldBags, seed: int) -> Mapping[str, object]:
        return {"revision": 1}

    def fit(self, data: FoldBags, slides: tuple[str, ...], seed: int, folder: Path) -> None:
        from sklearn.linear_model import LogisticRegression
        from sklearn.preprocessing import StandardScaler

        means = [data.features(slide).mean(0, dtype=torch.float32) for slide in slides]
        scaler = StandardScaler()
        standard = scaler.fit_transform(torch.stack(means).double().cpu().numpy())
        model = LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced", max_iter=2000)
        weights, biases = [], []
        for target in data.fold.targets_of(slides).T:
            model.fit(standard, target)
            weights.append(torch.tensor(model.coef_[0] / scaler.scale_))
            biases.append(model.intercept_[0])
        tensors = {
            "mean": torch.tensor(scaler.mean_),
            "weight": torch.stack(weights, 1),
            "bias": torch.tensor(biases),
        }
        write_tensors(folder / WEIGHTS, {name: each.float() for name, each in tensors.items()})

    @staticmethod
    def load(folder: Path, device: Device) -> LinearClassifier:
        return LinearClassifier(**read_tensors(folder / WEIGHTS, device.name))
