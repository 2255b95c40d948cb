"""timm's networks."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors.torch import load_file
from timm.layers import PatchEmbed, SwiGLUPacked
from timm.models.vision_transformer import Block, VisionTransformer
from torch import Tensor, nn

from asc_kedro.encoders.libraries import Reading, as_tokens
from asc_kedro.encoders.pathology import Card, cards
from asc_kedro.encoders.records import Architecture
from asc_kedro.encoders.sources import LOCAL, has_files
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.errors import UserError

CHECKPOINTS = (
    "model.safetensors",
    "pytorch_model.bin",
    "*.safetensors",
    "*.pth",
    "*.pth.tar",
    "*.bin",
)
FIRST_STAGE_STRIDE = 4
"""Feature maps finer than this belong to a network's stem, which is not counted as a stage."""
CAST_BLOCKS = 12
"""A vision transformer of up to so many blocks is fastest, and loses nothing, wholly in bf16."""


class ConvolutionalStem(PatchEmbed):
    """CTransPath's patch embedding: two strided convolutions in place of one cut into patches."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        width = arguments["embed_dim"]
        layers: list[nn.Module] = []
        for inputs, outputs in ((3, width // 8), (width // 8, width // 4)):
            convolution = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1, bias=False)
            layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
        self.proj = nn.Sequential(*layers, nn.Conv2d(width // 4, width, 1))


class ClassTokenBlock(nn.Module):
    """A transformer's last block, which spares the other tokens an MLP that nothing would read."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.block = block

    def forward(self, tokens: Tensor) -> Tensor:
        block = self.block
        first: Tensor = tokens[:, :1] + block.ls1(block.attn(block.norm1(tokens))[:, :1])
        return first.add_(block.ls2(block.mlp(block.norm2(first))))


LAYERS = {"SwiGLUPacked": SwiGLUPacked, "SiLU": nn.SiLU, "ConvolutionalStem": ConvolutionalStem}


def describe(card: Card, config: dict[str, Any]) -> dict[str, Any]:
    name = config["architecture"] if has_files(card.model) else _known(card.model)
    default = timm.get_pretrained_cfg(name)
    # Early repositories keep their preprocessing at the top level.
    given = (default.to_dict() if default else {}) | config.get("pretrained_cfg", config)
    size, share = given["input_size"][-1], given.get("crop_pct") or timm.data.DEFAULT_CROP_PCT
    arguments = (config.get("model_args") or {}) | card.arguments | {"num_classes": 0}
    if given.get("fixed_input_size"):
        arguments.setdefault("img_size", size)
    return {
        "name": name,
        "arguments": arguments,
        "input_size": size,
        "resize": int(size / share),
        "interpolation": "bilinear" if given["interpolation"] == "bilinear" else "bicubic",
        "mean": given["mean"],
        "std": given["std"],
    }


def download(architecture: Architecture, card: Card, pretrained: bool) -> tuple[Architecture, Any]:
    arguments = dict(architecture.arguments)
    if "img_size" in arguments:
        arguments["img_size"] = architecture.input_size
    if pretrained and (card.weights or card.model.startswith(LOCAL)):
        overlay = {"state_dict": _local_weights(card, architecture.name), "num_classes": 0}
        network = create(architecture.name, arguments | {"pretrained_cfg_overlay": overlay}, True)
    else:
        network = create(card.model, arguments, pretrained)
    if architecture.layer and architecture.layer > _stages(network):
        raise UserError(
            f"backbone.layer is {architecture.layer}, but {card.model} has {_stages(network)} "
            "blocks or stages that can be read."
        )
    changes: dict[str, object] = {"arguments": arguments}
    if not card.precision and _is_plain(network) and len(network.blocks) <= CAST_BLOCKS:
        changes["precision"] = "bf16"
    return architecture.model_copy(update=changes), network


def weights(network: Any) -> dict[str, Tensor]:
    return dict(network.state_dict())


def restore(architecture: Architecture, weights: dict[str, Tensor]) -> Any:
    network = create(architecture.name, architecture.arguments)
    network.load_state_dict(weights)
    return network


def read(network: Any, images: Tensor, architecture: Architecture) -> Reading:
    prefix = getattr(network, "num_prefix_tokens", 0)
    if architecture.layer:
        tokens, pooled = _layer_tokens(network, images, architecture.layer, prefix), None
    else:
        features = network.forward_features(images)
        pooled = network.forward_head(features) if architecture.pooling == "model" else None
        is_width_last = getattr(network, "output_fmt", None) == "NHWC"
        tokens = features.flatten(1, 2) if is_width_last else as_tokens(features)
    if not getattr(network, "has_class_token", True):
        # What comes first is a register, and must not pass for a class token.
        return Reading(tokens[:, prefix:], 0, pooled)
    return Reading(tokens, prefix, pooled)


def speed_up(network: Any, architecture: Architecture, device: Device, frozen: bool) -> None:
    if frozen and _is_plain(network) and network.has_class_token and not architecture.layer:
        pooling = architecture.pooling
        if pooling == "cls" or (pooling, network.global_pool) == ("model", "token"):
            network.blocks[-1] = ClassTokenBlock(network.blocks[-1])
    if device.half and device.embedder == "cpu":
        # PyTorch's fused CPU kernel is several times slower in bf16 than two products.
        for module in network.modules():
            if hasattr(module, "fused_attn"):
                module.fused_attn = False


def create(name: str, arguments: dict[str, Any], pretrained: bool = False) -> Any:
    """Build a timm network from arguments in which layers are given by name."""
    layers = {key: LAYERS[value] for key, value in arguments.items() if str(value) in LAYERS}
    return timm.create_model(name, pretrained=pretrained, **{**arguments, **layers})


def read_checkpoint(path: Path, part: str = "backbone.") -> dict[str, Tensor]:
    """Read a checkpoint as training scripts save them, keeping the weights under `part` if any are."""
    saved: Any = (
        load_file(path)
        if path.suffix == ".safetensors"
        else torch.load(path, map_location="cpu", weights_only=True)
    )
    saved = next((saved[key] for key in ("teacher", "state_dict", "model") if key in saved), saved)
    named = {key.removeprefix("module."): weight for key, weight in saved.items()}
    return {key.removeprefix(part): named[key] for key in named if key.startswith(part)} or named


def _local_weights(card: Card, name: str) -> dict[str, Tensor]:
    """Read the weights, less any classifier. Left to drop that itself, timm would let any others be missing."""
    files = [file for kind in CHECKPOINTS for file in card.local_files() if file.match(kind)]
    if not (path := card.weights or next(iter(files), None)):
        raise FileNotFoundError("its folder has no weights, such as model.safetensors")
    heads = timm.get_pretrained_cfg_value(name, "classifier") or ()
    dropped = tuple(f"{head}." for head in ([heads] if isinstance(heads, str) else heads))
    return {
        key: value for key, value in read_checkpoint(path).items() if not key.startswith(dropped)
    }


def _known(name: str) -> str:
    if name in timm.list_pretrained() or name in timm.list_models():
        return name
    close = get_close_matches(name, [*cards(), *timm.list_pretrained()], n=1)
    raise UserError(
        f"backbone.model, {name}, is no timm model, pathology encoder or folder."
        + (f" Did you mean {close[0]}?" if close else "")
    )


def _is_plain(network: Any) -> bool:
    return type(network) is VisionTransformer and type(network.blocks[-1]) is Block


def _stages(network: Any) -> int:
    taps = network.feature_info if hasattr(network, "forward_intermediates") else []
    return sum(tap["reduction"] >= FIRST_STAGE_STRIDE for tap in taps)


def _layer_tokens(network: Any, images: Tensor, layer: int, prefix: int) -> Tensor:
    # Counted from the end, since only some of timm's networks number their stem.
    (features,) = network.forward_intermediates(
        images,
        indices=[layer - 1 - _stages(network)],
        norm=True,
        stop_early=True,
        intermediates_only=True,
        **({"return_prefix_tokens": True} if prefix else {}),
    )
    return torch.cat([features[1], as_tokens(features[0])], 1) if prefix else as_tokens(features)
