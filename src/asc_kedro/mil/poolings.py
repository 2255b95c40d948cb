"""The poolings by name, and scoring a slide with a trained one."""

from dataclasses import dataclass

import torch
from torch import Tensor

from asc_kedro.bags.memory import Standardiser
from asc_kedro.mil.abmil import ABMIL
from asc_kedro.mil.dsmil import DSMIL
from asc_kedro.mil.layers import Pooling, Weights, layers_of
from asc_kedro.mil.plain import MAX, MEAN
from asc_kedro.scoring.learner import Logits

POOLINGS: dict[str, Pooling] = {"dsmil": DSMIL, "abmil": ABMIL, "mean": MEAN, "max": MAX}


@dataclass(frozen=True)
class MilClassifier:
    """One trained member. It scores in fp32, so that scores hardly depend on the device."""

    pooling: Pooling
    weights: Weights
    standardiser: Standardiser

    def __call__(self, features: Tensor) -> Logits:
        with torch.inference_mode():
            bag = self.standardiser(features)[None]
            logits, _ = self.pooling.forward(
                layers_of(self.weights), bag, bag.new_zeros(len(features), 1)
            )
        return Logits(*(part if part is None else part[0] for part in logits))  # type: ignore[arg-type]
