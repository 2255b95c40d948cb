"""Networks in the format of Hugging Face's transformers."""

import inspect
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from PIL.Image import Resampling
from safetensors.torch import load_file
from torch import Tensor
from transformers import CONFIG_MAPPING, MODEL_MAPPING, AutoImageProcessor
from transformers.dynamic_module_utils import get_class_from_dynamic_module
from transformers.utils.logging import (
    disable_progress_bar,
    enable_progress_bar,
    is_progress_bar_enabled,
)

from asc_kedro.encoders.libraries import Reading, as_tokens
from asc_kedro.encoders.pathology import Card
from asc_kedro.encoders.records import Architecture
from asc_kedro.encoders.sources import HUB, locate, model_file
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.progress import quiet

TRUST = "ASC_KEDRO_TRUST_CODE"
"""The variable that lists the repositories and folders whose code may run.

It is no parameter, since it must also guard a saved model that someone else made.
"""
CONVNEXT_WHOLE_SIZE = 384
"""From this size up, ConvNeXt's image processor ignores its `crop_pct`."""


def describe(card: Card, config: dict[str, Any]) -> dict[str, Any]:
    arguments = config | card.arguments
    # A masked autoencoder would otherwise embed a random quarter of each tile.
    arguments |= {"mask_ratio": 0.0} if "mask_ratio" in arguments else {}
    facts = {"name": arguments["model_type"], "arguments": arguments}
    if "AutoModel" in config.get("auto_map", {}) and "model_type" not in card.arguments:
        facts["code"] = _pinned(card.model)
    else:
        arguments.pop("auto_map", None)
    return facts if card.input_size and card.mean and card.std else facts | _preprocessing(card)


def download(architecture: Architecture, card: Card, pretrained: bool) -> tuple[Architecture, Any]:
    if card.weights:
        raise UserError(
            "A card's weights are for timm's models. Save a transformers model with "
            'save_pretrained, and name its folder: model = "local-dir:FOLDER".'
        )
    kind, config = _classes(architecture)
    if not pretrained:
        return architecture, kind(config)
    place, revision = locate(card.model)
    network, lacks_pooler = _load(kind, config, place, revision=revision)
    if lacks_pooler and architecture.pooling == "model":
        architecture = architecture.model_copy(update={"pooling": "cls"})
    return architecture, network


def weights(network: Any) -> dict[str, Tensor]:
    # A module's own names change between releases of transformers. Those that it saves do not.
    with TemporaryDirectory() as folder, _silence():
        network.save_pretrained(folder)
        shards = map(load_file, Path(folder).glob("*.safetensors"))
        return {key: weight.clone() for shard in shards for key, weight in shard.items()}


def restore(architecture: Architecture, weights: dict[str, Tensor]) -> Any:
    return _load(*_classes(architecture), None, state_dict=weights)[0]


def read(network: Any, images: Tensor, architecture: Architecture) -> Reading:
    layer, options = architecture.layer, {}
    if "interpolate_pos_encoding" in inspect.signature(network.forward).parameters:
        options["interpolate_pos_encoding"] = True
    outputs = network(pixel_values=images, output_hidden_states=bool(layer), **options)
    if layer and layer >= len(outputs.hidden_states):
        raise UserError(
            f"backbone.layer is {layer}, but the encoder has {len(outputs.hidden_states) - 1} "
            "blocks or stages that can be read."
        )
    tokens = as_tokens(outputs.hidden_states[layer] if layer else outputs.last_hidden_state)
    patch = getattr(network.config, "patch_size", None)
    patches = (images.shape[-1] // patch) ** 2 if isinstance(patch, int) else tokens.shape[1]
    prefix = max(0, tokens.shape[1] - patches)
    if layer:
        norm = getattr(network, "layernorm", None) if prefix else None
        return Reading(norm(tokens) if norm else tokens, prefix)
    pooled = outputs.get("pooler_output")
    return Reading(tokens, prefix, None if pooled is None else pooled.flatten(1))


def speed_up(network: Any, architecture: Architecture, device: Device, frozen: bool) -> None:
    """Do nothing. Plain attention is faster on a CPU, but in bf16 it visibly moves DINOv2's embeddings."""


def _preprocessing(card: Card) -> dict[str, Any]:
    """Translate the repository's image processor, for square tiles."""
    place, revision = locate(card.model)
    try:
        given = AutoImageProcessor.from_pretrained(
            place, revision=revision, trust_remote_code=False
        ).to_dict()
    except (OSError, ValueError) as error:
        raise UserError(
            f"{card.model} has no image processor that can be read, so how it takes tiles is "
            "unknown. If it is a model of images, write a card with its input_size, mean and std."
        ) from error
    size = resize = _side(given["size"])
    if given.get("do_center_crop"):
        size = _side(given["crop_size"])
    elif given.get("crop_pct") and size < CONVNEXT_WHOLE_SIZE:
        resize = int(size / given["crop_pct"])
    white = 255 * (given["rescale_factor"] if given.get("do_rescale") else 1)
    mean, std = (given["image_mean"], given["image_std"]) if given.get("do_normalize") else (0, 1)
    return {
        "input_size": size,
        "resize": resize,
        "interpolation": "bilinear" if given["resample"] == Resampling.BILINEAR else "bicubic",
        "mean": (torch.tensor(mean, dtype=torch.float64).expand(3) / white).tolist(),
        "std": (torch.tensor(std, dtype=torch.float64).expand(3) / white).tolist(),
    }


def _side(size: dict[str, int]) -> int:
    return size.get("shortest_edge") or size["height"]


def _pinned(model: str) -> str:
    """Name a repository at today's commit, so that later changes to its code never run."""
    if not model.startswith(HUB):
        return model
    return f"{HUB}{locate(model)[0]}@{model_file(model, 'config.json').parent.name}"


def _classes(architecture: Architecture) -> tuple[Any, Any]:
    """Return the network's class and its configuration."""
    if architecture.code:
        kind = _repository_class(architecture.code, architecture.arguments["auto_map"]["AutoModel"])
        return kind, kind.config_class.from_dict(dict(architecture.arguments))
    if architecture.name not in CONFIG_MAPPING:
        raise UserError(
            f"This transformers has no {architecture.name}: pip install -U transformers"
        )
    config = CONFIG_MAPPING[architecture.name].from_dict(dict(architecture.arguments))
    return MODEL_MAPPING[type(config)], config


def _repository_class(model: str, reference: str) -> Any:
    place, revision = locate(model)
    if "--" in reference:
        # The class is in another repository, and it is that one which the user must trust.
        place, revision = reference.partition("--")[0], None
    if place not in os.environ.get(TRUST, "").split(","):
        raise UserError(
            f"The encoder needs Python code from {place}, which could do anything on this "
            f"machine. If you have read it or trust its makers, run again after:\n"
            f"  export {TRUST}={shlex.quote(place)}"
        )
    return get_class_from_dynamic_module(reference, place, revision=revision)


def _load(kind: Any, config: Any, place: str | None, **options: Any) -> tuple[Any, bool]:
    """Load weights that must fit. Also tell whether the pooler's, which many models lack, are missing."""
    with _silence():
        network, report = kind.from_pretrained(
            place, config=config, dtype=torch.float32, output_loading_info=True, **options
        )
    # transformers fills missing weights at random, with only a warning.
    missing = report["missing_keys"]
    if needed := sorted(key for key in missing if "pooler." not in key and "mask_token" not in key):
        raise ValueError(f"{len(needed)} weights are missing, such as {needed[0]}")
    return network, any("pooler." in key for key in missing)


@contextmanager
def _silence() -> Iterator[None]:
    shown = is_progress_bar_enabled()
    disable_progress_bar()
    try:
        with quiet():
            yield
    finally:
        if shown:
            enable_progress_bar()
