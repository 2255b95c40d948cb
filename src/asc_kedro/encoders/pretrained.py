"""Fetching a pretrained encoder, once."""

from pathlib import Path
from typing import Any

import timm
import torch

from asc_kedro.encoders.network import TileEncoder
from asc_kedro.encoders.records import Architecture
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.runtime.errors import UserError


def save_pretrained(settings: BackboneSettings, folder: Path) -> None:
    try:
        config = timm.get_pretrained_cfg(settings.model, allow_unregistered=False).to_dict()
    except RuntimeError as error:
        raise UserError(f"backbone.model: {error}") from error
    arguments: dict[str, Any] = {"num_classes": 0}
    size = settings.input_size or config["input_size"][-1]
    if config.get("fixed_input_size"):
        arguments["img_size"] = size
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = timm.create_model(settings.model, pretrained=settings.pretrained, **arguments)
    architecture = Architecture(
        name=config["architecture"],
        arguments=arguments,
        input_size=size,
        mean=config["mean"],
        std=config["std"],
    )
    TileEncoder(architecture, network).save(folder)
