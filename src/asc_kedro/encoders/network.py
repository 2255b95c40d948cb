"""A timm network, wrapped to take tiles as they are."""

from pathlib import Path
from typing import Any, Self

import timm
import torch
from timm.layers import SwiGLUPacked
from timm.models.vision_transformer import Block, VisionTransformer
from torch import Tensor, nn
from torch.nn import functional
from torchvision.transforms.v2.functional import center_crop, five_crop

from asc_kedro.encoders.records import ARCHITECTURE, WEIGHTS, Architecture
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.tensors import read_tensors, write_tensors

CROP_SHARE = 224 / 256
LAYERS = {"SwiGLUPacked": SwiGLUPacked, "SiLU": nn.SiLU}


class ClassTokenBlock(nn.Module):
    """A transformer's last block, which spares the other tokens an MLP that nothing would read."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.block = block

    def forward(self, tokens: Tensor) -> Tensor:
        block = self.block
        first: Tensor = tokens[:, :1] + block.ls1(block.attn(block.norm1(tokens))[:, :1])
        return first.add_(block.ls2(block.mlp(block.norm2(first))))


class TileEncoder(nn.Module):
    """Shapes, in every method: images (batch, 3, side, side) in [0, 255]; result (batch, width)."""

    mean: Tensor
    std: Tensor

    def __init__(self, architecture: Architecture, network: Any) -> None:
        super().__init__()
        self.architecture, self.network, self._dtype = architecture, network, torch.float32
        for name, values in {"mean": architecture.mean, "std": architecture.std}.items():
            self.register_buffer(name, 255 * torch.tensor(values)[:, None, None], persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        """Embed tiles as a bag holds them."""
        size = self.architecture.input_size
        if self.architecture.crops == "whole":
            return self.whole(images)
        images = resized(images, round(size / CROP_SHARE))
        if self.architecture.crops == "centre":
            return self.embed(center_crop(images, [size]))
        return torch.stack([self.embed(crop) for crop in five_crop(images, [size])]).mean(0)

    def whole(self, images: Tensor) -> Tensor:
        return self.embed(resized(images, self.architecture.input_size))

    def embed(self, images: Tensor) -> Tensor:
        """Embed images at the size that they have."""
        tokens = self.network.forward_features(self.normalise(images))
        pooled: Tensor
        match self.architecture.pooling:
            case "model":
                pooled = self.network.forward_head(tokens)
            case "cls":
                pooled = tokens[:, 0]
            case "cls_and_mean":
                patches = tokens[:, self.network.num_prefix_tokens :]
                pooled = torch.cat([tokens[:, 0], patches.mean(1)], 1)
        return pooled.float()

    def normalise(self, images: Tensor) -> Tensor:
        return ((images - self.mean) / self.std).to(self._dtype)

    def place(self, device: Device, precise: bool = False) -> Self:
        """Move to the device, and take its precision unless the weights must stay `precise`."""
        self.to(device.name)
        if not precise:
            self._dtype = device.dtype
            self.network.requires_grad_(False).to(device.dtype)
            if self._reads_class_token_only():
                self.network.blocks[-1] = ClassTokenBlock(self.network.blocks[-1])
        if device.dtype == torch.bfloat16 and not device.is_gpu:
            # PyTorch's fused CPU kernel is several times slower in bf16 than two products.
            for module in self.network.modules():
                if hasattr(module, "fused_attn"):
                    module.fused_attn = False
        return self

    def _reads_class_token_only(self) -> bool:
        network, pooling = self.network, self.architecture.pooling
        plain = type(network) is VisionTransformer and type(network.blocks[-1]) is Block
        return plain and (pooling == "cls" or (pooling, network.global_pool) == ("model", "token"))

    def save(self, folder: Path) -> None:
        self.architecture.write(folder / ARCHITECTURE)
        write_tensors(folder / WEIGHTS, self.network.state_dict())

    @classmethod
    def load(cls, folder: Path, **arguments: Any) -> "TileEncoder":
        architecture = Architecture.read(folder / ARCHITECTURE)
        network = create(architecture.name, {**architecture.arguments, **arguments})
        network.load_state_dict(read_tensors(folder / WEIGHTS))
        return cls(architecture, network).eval()


def create(name: str, arguments: dict[str, Any], pretrained: bool = False) -> Any:
    """Build a timm network from arguments in which layers are given by name."""
    layers = {key: LAYERS[value] for key, value in arguments.items() if str(value) in LAYERS}
    return timm.create_model(name, pretrained=pretrained, **{**arguments, **layers})


def resized(images: Tensor, size: int) -> Tensor:
    if images.shape[-1] == size:
        return images
    return functional.interpolate(images, size, mode="bilinear", antialias=True)
