"""The poolings by name, and scoring a slide with a trained one."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from asc_kedro.methods.predictor import Logits
from asc_kedro.mil.abmil import ABMIL
from asc_kedro.mil.dsmil import DSMIL
from asc_kedro.mil.layers import Linear, Pooling, Weights, layers_of
from asc_kedro.mil.plain import MAX, MEAN
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.tensors import read_tensors, write_tensors
from asc_kedro.space.places import Places
from asc_kedro.space.standardiser import Standardiser

POOLINGS: dict[str, Pooling] = {"dsmil": DSMIL, "abmil": ABMIL, "mean": MEAN, "max": MAX}


class _InContext(Linear):
    """The tile classifier of one member, whose logits draw on their neighbours' before they are pooled."""

    def __init__(self, weights: Weights, places: Places) -> None:
        super().__init__("tile", weights, {})
        self._places = places

    def __call__(self, x: Tensor) -> Tensor:
        return self._places.smooth(super().__call__(x)[0])[None]


@dataclass(frozen=True)
class PoolingPredictor:
    """One trained member. It scores in fp32, so that scores hardly depend on the device."""

    pooling: str
    weights: Weights
    standardiser: Standardiser

    def __call__(self, features: Tensor, places: Places | None = None) -> Logits:
        with torch.inference_mode():
            bag = self.standardiser(features)[None]
            layers = dict(layers_of(self.weights))
            if places and places.context:
                layers["tile"] = _InContext(self.weights, places)
            logits, _ = POOLINGS[self.pooling].forward(layers, bag, bag.new_zeros(len(features), 1))
        return Logits(*(part if part is None else part[0] for part in logits))  # type: ignore[arg-type]

    def save(self, folder: Path) -> None:
        tensors = {**self.weights, **vars(self.standardiser)}
        write_tensors(folder / f"{self.pooling}.safetensors", tensors)

    @classmethod
    def load(cls, pooling: str, folder: Path, device: Device) -> "PoolingPredictor":
        weights = read_tensors(folder / f"{pooling}.safetensors", device.name)
        return cls(pooling, weights, Standardiser(weights.pop("mean"), weights.pop("scale")))
