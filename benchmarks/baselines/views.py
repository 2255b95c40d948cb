"""The operations in PIL, and embedding a slide's views in one DataLoader pass each."""

from pathlib import Path

import numpy as np
import openslide
import torch
from PIL import Image, ImageEnhance, ImageOps
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms


def pil_operation(image: Image.Image, name: str, level: float, fill: str = "white") -> Image.Image:
    """`level` is the magnitude times the sign."""
    shift, bilinear = level * 150 / 256 * image.width, Image.Resampling.BILINEAR
    affine = {
        "ShearX": (1, 0.3 * level, 0, 0, 1, 0),
        "ShearY": (1, 0, 0, 0.3 * level, 1, 0),
        "TranslateX": (1, 0, shift, 0, 1, 0),
        "TranslateY": (1, 0, 0, 0, 1, shift),
    }
    if name in affine:
        return image.transform(
            image.size, Image.Transform.AFFINE, affine[name], bilinear, fillcolor=fill
        )
    if name == "Rotate":
        return image.rotate(30 * level, bilinear, fillcolor=fill)
    if name == "Solarize":
        return ImageOps.solarize(image, 256 * (1 - level))
    return getattr(ImageEnhance, name)(image).enhance(1 + 0.9 * level)


def read_region(
    slide: openslide.OpenSlide, x: int, y: int, size: int, level: int = 0
) -> Image.Image:
    return slide.read_region((int(x), int(y)), level, (size, size)).convert("RGB")


class View(Dataset):
    def __init__(
        self, path: Path, coords: np.ndarray, size: int, name: str | None, side: int
    ) -> None:
        self.slide = openslide.OpenSlide(path)
        self.coords = coords
        self.size = size
        self.name = name
        normalise = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
        self.prepare = transforms.Compose(
            [transforms.Resize(side), transforms.ToTensor(), normalise]
        )

    def __len__(self) -> int:
        return len(self.coords)

    def __getitem__(self, index: int) -> torch.Tensor:
        image = read_region(self.slide, *self.coords[index], self.size)
        return self.prepare(pil_operation(image, self.name, 1) if self.name else image)


@torch.inference_mode()
def embed_views(model: torch.nn.Module, views: list[View], workers: int = 0) -> torch.Tensor:
    device = next(model.parameters()).device
    loaders = [DataLoader(view, batch_size=32, num_workers=workers) for view in views]
    return torch.stack([torch.cat([model(x.to(device)).cpu() for x in each]) for each in loaders])
