"""Scoring a bag by each part of a final model. Saved models and the Python estimators both do it here."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import torch

from asc_kedro.methods.predictor import Predictor
from asc_kedro.model.records import Part
from asc_kedro.runtime.arrays import Floats, Integers
from asc_kedro.runtime.device import Device
from asc_kedro.space.places import Places
from asc_kedro.space.projection import Projection


@dataclass(frozen=True)
class PartLogits:
    """`heads` has each part's, (heads, outputs). The others have, by method, those of each of its seeds."""

    heads: list[Floats]
    slide: dict[str, list[Floats]]
    tiles: dict[str, list[Floats]]


@dataclass(frozen=True)
class Ensemble:
    """`predictor` gives a part's, and `projections` are by the names that parts know them by."""

    parts: Sequence[Part]
    predictor: Callable[[Part], Predictor]
    projections: Mapping[str, Projection]
    device: Device

    def __call__(self, features: Floats, coords: Integers | None = None) -> PartLogits:
        """Shapes: features (tiles, width); coords (tiles, 2)."""
        bag = torch.from_numpy(features).to(self.device.name)
        spaces = {None: bag} | {name: project(bag) for name, project in self.projections.items()}
        places = (
            {} if coords is None else {p.context: Places(coords, p.context) for p in self.parts}
        )
        found = PartLogits([], defaultdict(list), defaultdict(list))
        for part in self.parts:
            logits = self.predictor(part)(spaces[part.projection], places.get(part.context))
            found.heads.append(logits.slide.cpu().numpy())
            found.slide[part.method].append(found.heads[-1].mean(0))
            found.tiles[part.method].append(logits.tiles.cpu().numpy())
        return found
