"""Compare our embeddings of a slide's tiles with those of each library's own preprocessing and model.

python -m benchmarks.accuracy.encoders SLIDE
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import openslide
import timm
import torch
from PIL.Image import Image
from transformers import AutoImageProcessor, AutoModel

from asc_kedro.augment.operations import to_images
from asc_kedro.encoders.network import TileEncoder
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import fetch_encoder
from asc_kedro.runtime.device import choose_device
from asc_kedro.runtime.runner import Runtime

TILES, SIDE, GRID = 24, 256, 10


def by_transformers(model: str, tiles: list[Image]) -> torch.Tensor:
    repository = model.removeprefix("hf-hub:")
    inputs = AutoImageProcessor.from_pretrained(repository)(tiles, return_tensors="pt")
    return AutoModel.from_pretrained(repository)(**inputs).pooler_output.flatten(1)


def by_timm(model: str, tiles: list[Image]) -> torch.Tensor:
    network = timm.create_model(model, pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    return network(torch.stack(list(map(transform, tiles))))


MODELS = {
    "hf-hub:facebook/dinov2-small": by_transformers,
    "hf-hub:microsoft/resnet-50": by_transformers,
    "vit_small_patch16_224.dino": by_timm,
    "resnet18.a1_in1k": by_timm,
}


def darkest_tiles(path: str) -> list[Image]:
    slide = openslide.OpenSlide(path)
    xs, ys = (np.linspace(0, side - SIDE, GRID, dtype=int).tolist() for side in slide.dimensions)
    tiles = [slide.read_region((x, y), 0, (SIDE, SIDE)).convert("RGB") for x in xs for y in ys]
    return sorted(tiles, key=np.mean)[:TILES]


@torch.no_grad()
def main(path: str, store: Path) -> None:
    tiles = darkest_tiles(path)
    print("| `backbone.model` | `runtime.precision=fp32` | `bf16` |\n| --- | --- | --- |")
    for model, reference in MODELS.items():
        folder = fetch_encoder(BackboneSettings(model=model), Runtime(store=store)).folder
        theirs, cells = reference(model, tiles), []
        for precision in ("fp32", "bf16"):
            encoder = TileEncoder.load(folder).place(choose_device("cpu", precision))
            cosines = torch.cosine_similarity(encoder(to_images(np.stack(tiles))), theirs)
            cells.append(f"{cosines.mean():.4f} ({cosines.min():.4f})")
        print(f"| `{model}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
