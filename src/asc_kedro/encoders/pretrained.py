"""Fetching a pretrained encoder, once."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import shorten
from typing import Any

import torch
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError

from asc_kedro.encoders.libraries import library
from asc_kedro.encoders.network import TileEncoder
from asc_kedro.encoders.pathology import Card
from asc_kedro.encoders.records import HISTORY, Architecture, History, LibraryName
from asc_kedro.encoders.settings import FEEDING, BackboneSettings
from asc_kedro.encoders.sources import HUB, LOCAL, has_files, locate, model_file
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.progress import quiet

IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}


def save_pretrained(card: Card, settings: BackboneSettings, folder: Path) -> None:
    with _explained(settings.model, card), quiet(), torch.random.fork_rng(devices=[]):
        architecture = describe(card, settings)
        torch.manual_seed(0)
        built = library(architecture.library).download(architecture, card, settings.pretrained)
    encoder, size = TileEncoder(*built).eval(), architecture.input_size
    try:
        with torch.no_grad():
            encoder(torch.zeros(1, 3, size, size))
    except (AssertionError, AttributeError, RuntimeError, TypeError, ValueError) as error:
        raise UserError(
            f"{settings.model} cannot embed a tile at backbone.input_size={size}: {_cause(error)}"
        ) from error
    encoder.save(folder)
    History(model=settings.model, card=card.like).write(folder / HISTORY)


def describe(card: Card, settings: BackboneSettings) -> Architecture:
    """Lay the card over the repository's configuration, and the user's settings over both."""
    config: dict[str, Any] = {}
    if has_files(card.model) and card.library != "conch":
        config = json.loads(model_file(card.model, "config.json").read_bytes())
    name = card.library or _library_of(card.model, config)
    facts = {"library": name, "precision": "mixed", **library(name).describe(card, config)}
    stated = FEEDING | {"resize", "mean", "std", "precision"}
    facts = _overlaid(facts, card.model_dump(include=stated, exclude_none=True))
    facts = _overlaid(facts, settings.model_dump(include=FEEDING, exclude_none=True))
    if settings.normalisation == "imagenet":
        facts |= IMAGENET
    has_margin = (facts.get("resize") or 0) > facts["input_size"]
    facts["crops"] = facts.get("crops") or ("centre" if has_margin else "whole")
    if not has_margin or facts["crops"] != "centre":
        facts["resize"] = None
    return Architecture(**facts)


def _library_of(model: str, config: dict[str, Any]) -> LibraryName:
    if not has_files(model) or "architecture" in config:
        return "timm"
    if "model_type" in config:
        return "transformers"
    raise ValueError("its config.json is neither timm's nor transformers'")


def _overlaid(facts: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Apply `changes`. A crop belongs to the size that it was given for, so a new size ends it."""
    is_resized = changes.get("input_size") not in (None, facts.get("input_size"))
    return facts | ({"crops": None, "resize": None} if is_resized else {}) | changes


@contextmanager
def _explained(model: str, card: Card) -> Iterator[None]:
    try:
        yield
    except (UserError, MemoryError):
        raise
    # Checkpoints and repositories' own code fail in too many ways to list.
    except Exception as error:
        if card.model.startswith(HUB) and card.gated is not False and _is_refusal(error):
            raise UserError(
                f"Hugging Face refused {card.model}: it is gated, or does not exist. To get access:\n"
                f"  1. Accept its terms at https://huggingface.co/{locate(card.model)[0]}\n"
                "  2. Log in on this machine with `hf auth login`, or set HF_TOKEN."
            ) from error
        message = f"backbone.model, {model}, could not be loaded: {_cause(error)}"
        if isinstance(error, OSError) and not card.model.startswith(LOCAL):
            message += (
                "\nIts weights are downloaded once, so the first run needs to reach huggingface.co. "
                "Without a network, set backbone.model to the encoder folder of a study that has run."
            )
        raise UserError(message) from error


def _cause(error: Exception) -> str:
    text = f"{error} is missing" if isinstance(error, KeyError) else str(error)
    return shorten(text, 300, placeholder=" ...") or type(error).__name__


def _is_refusal(error: BaseException | None) -> bool:
    if isinstance(error, HfHubHTTPError):
        return isinstance(error, GatedRepoError) or error.response.status_code in (401, 403)
    return error is not None and _is_refusal(error.__cause__)
