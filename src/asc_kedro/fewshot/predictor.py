"""A stored retrieval as a predictor. INC and each of its baselines is one, with its own gallery."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from asc_kedro.fewshot.records import GALLERY, TUNED, Retrieval
from asc_kedro.fewshot.retrieval import Anchored, Gallery
from asc_kedro.fewshot.unit_space import UnitSpace
from asc_kedro.methods.predictor import Logits
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.tensors import read_tensors, write_tensors
from asc_kedro.space.fold_bags import pooled
from asc_kedro.space.places import Places


@dataclass(frozen=True)
class Stored:
    """One output's gallery as it is saved: embeddings as bags hold them, and their space."""

    positives: Tensor
    negatives: Tensor
    space: UnitSpace

    @classmethod
    def among(cls, tensors: dict[str, Tensor], output: int) -> "Stored":
        prefix = f"{output}."
        named = {
            key.removeprefix(prefix): tensors[key] for key in tensors if key.startswith(prefix)
        }
        return cls(named.pop("positives"), named.pop("negatives"), UnitSpace(**named))

    def tensors(self, output: int) -> dict[str, Tensor]:
        named = {"positives": self.positives, "negatives": self.negatives, **vars(self.space)}
        return {f"{output}.{name}": tensor for name, tensor in named.items()}

    def gallery(self, device: Device) -> Gallery:
        return Gallery(self.space(self.positives), self.space(self.negatives), device)


def anchored(
    queries: Tensor, gallery: Gallery, ks: list[int], anchors: int, places: Places | None = None
) -> list[Anchored]:
    """Search the gallery once, and find the slide's anchors for each k."""
    by_k = gallery.tile_logits(queries, ks)
    if places and len(places.coords) == len(queries):
        by_k = places.smooth(by_k.T).T
    return [Anchored.of(queries, logits, anchors) for logits in by_k]


@dataclass(frozen=True)
class RetrievalPredictor:
    retrieval: Retrieval
    stored: list[Stored]
    device: Device

    @cached_property
    def galleries(self) -> list[Gallery]:
        return [stored.gallery(self.device) for stored in self.stored]

    @property
    def spaces(self) -> list[UnitSpace]:
        return [stored.space for stored in self.stored]

    def save(self, folder: Path) -> None:
        tensors: dict[str, Tensor] = {}
        for output, stored in enumerate(self.stored):
            tensors |= stored.tensors(output)
        write_tensors(folder / GALLERY, tensors)
        self.retrieval.write(folder / TUNED)

    @classmethod
    def load(cls, folder: Path, device: Device) -> "RetrievalPredictor":
        retrieval = Retrieval.read(folder / TUNED)
        tensors = read_tensors(folder / GALLERY, device.name)
        outputs = range(len(retrieval.outputs))
        return cls(retrieval, [Stored.among(tensors, output) for output in outputs], device)

    def __call__(self, features: Tensor, places: Places | None = None) -> Logits:
        slide, tiles = [], []
        query = pooled(features, self.retrieval.pool) if self.retrieval.pool else features
        for tuned, space, gallery in zip(
            self.retrieval.outputs, self.spaces, self.galleries, strict=True
        ):
            (found,) = anchored(
                space(query), gallery, [tuned.chosen.k], self.retrieval.anchors, places
            )
            score = found.score(tuned.chosen.similarity, tuned.chosen.temperature)
            slide.append(tuned.scale * (score - tuned.threshold))
            tiles.append(tuned.scale * (found.logits - tuned.threshold))
        by_tile = torch.stack(tiles, 1)
        if self.retrieval.pool:
            by_tile = by_tile.new_full((len(features), len(tiles)), torch.nan)
        return Logits(torch.stack(slide)[None], by_tile)
