"""A stored retrieval as a classifier. INC and each of its baselines is one, with its own gallery."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor

from asc_kedro.fewshot.records import GALLERY, TUNED, Retrieval
from asc_kedro.fewshot.retrieval import Anchored, Gallery, unit
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.tensors import read_tensors
from asc_kedro.scoring.learner import Logits

PARTS = ("positives", "negatives", "centre")


def pooled(features: Tensor, pool: Literal["mean", "max"] | None) -> Tensor:
    if pool is None:
        return features
    return (
        features.mean(0, keepdim=True, dtype=torch.float32)
        if pool == "mean"
        else features.amax(0, keepdim=True)
    )


def anchored(
    features: Tensor, gallery: Gallery, ks: list[int], anchors: int, device: Device
) -> list[Anchored]:
    """Search the gallery once, and find the slide's anchors for each k."""
    queries = unit(features, gallery.centre)
    return [
        Anchored.of(queries, logits, anchors) for logits in gallery.tile_logits(queries, ks, device)
    ]


@dataclass(frozen=True)
class RetrievalClassifier:
    retrieval: Retrieval
    galleries: list[Gallery]
    device: Device

    @classmethod
    def load(cls, folder: Path, device: Device) -> "RetrievalClassifier":
        retrieval, tensors = (
            Retrieval.read(folder / TUNED),
            read_tensors(folder / GALLERY, device.name),
        )
        galleries = [
            Gallery.around(*(tensors[f"{output}.{part}"] for part in PARTS))
            for output in range(len(retrieval.outputs))
        ]
        return cls(retrieval, galleries, device)

    def __call__(self, features: Tensor) -> Logits:
        slide, tiles = [], []
        query = pooled(features, self.retrieval.pool)
        for tuned, gallery in zip(self.retrieval.outputs, self.galleries, strict=True):
            (own,) = anchored(query, gallery, [tuned.chosen.k], self.retrieval.anchors, self.device)
            score = own.score(tuned.chosen.similarity, tuned.chosen.temperature)
            slide.append(tuned.scale * (score - tuned.threshold))
            tiles.append(tuned.scale * (own.logits - tuned.threshold))
        by_tile = torch.stack(tiles, 1)
        if self.retrieval.pool:
            by_tile = by_tile.new_full((len(features), len(tiles)), torch.nan)
        return Logits(torch.stack(slide)[None], by_tile)
