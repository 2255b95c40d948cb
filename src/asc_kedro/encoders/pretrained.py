"""Fetching a pretrained encoder, once."""

from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import timm
import torch
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.models._hub import load_model_config_from_hf, load_model_config_from_path

from asc_kedro.encoders.network import TileEncoder, create
from asc_kedro.encoders.pathology import HUB, Card, cards, find_card
from asc_kedro.encoders.records import HISTORY, Architecture, History
from asc_kedro.encoders.settings import LOCAL, BackboneSettings
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.progress import quiet


def save_pretrained(settings: BackboneSettings, folder: Path) -> None:
    card = find_card(settings.model)
    source = f"{HUB}{card.repository}" if card else settings.model.replace("hf_hub:", HUB)
    with _explained(settings.model, source), quiet(), torch.random.fork_rng(devices=[]):
        architecture = describe(*_configuration(source), card, settings)
        torch.manual_seed(0)
        encoder = TileEncoder(
            architecture, create(source, architecture.arguments, settings.pretrained)
        )
    try:
        with torch.inference_mode():
            encoder.eval()(torch.zeros(1, 3, architecture.input_size, architecture.input_size))
    except (AssertionError, RuntimeError) as error:
        raise UserError(
            f"{settings.model} cannot take backbone.input_size={architecture.input_size}: {error}"
        ) from error
    encoder.save(folder)
    History(model=settings.model).write(folder / HISTORY)


def describe(
    config: dict[str, Any],
    name: str,
    arguments: dict[str, Any],
    card: Card | None,
    settings: BackboneSettings,
) -> Architecture:
    """Lay the card over the repository's configuration, and the user's settings over both."""
    default = timm.get_pretrained_cfg(name)
    config = {**(default.to_dict() if default else {}), **config}
    facts = {"input_size": config["input_size"][-1], "mean": config["mean"], "std": config["std"]}
    if card:
        facts |= card.model_dump(
            exclude={"repository", "licence", "permissive", "gated", "arguments"}, exclude_none=True
        )
    facts |= settings.model_dump(include={"input_size", "crops"}, exclude_none=True)
    if settings.normalisation == "imagenet":
        facts |= {"mean": IMAGENET_DEFAULT_MEAN, "std": IMAGENET_DEFAULT_STD}
    arguments = {**arguments, **(card.arguments if card else {}), "num_classes": 0}
    if config.get("fixed_input_size") or "img_size" in arguments:
        arguments["img_size"] = facts["input_size"]
    return Architecture(name=name, arguments=arguments, **facts)


def _configuration(source: str) -> tuple[dict[str, Any], str, dict[str, Any]]:
    """Return a model's preprocessing, its timm name, and the arguments that shape it."""
    found: tuple[dict[str, Any], str, dict[str, Any]]
    if source.startswith(HUB):
        found = load_model_config_from_hf(source.removeprefix(HUB))
    elif source.startswith(LOCAL):
        found = load_model_config_from_path(source.removeprefix(LOCAL))
    elif source in timm.list_pretrained() or source in timm.list_models():
        found = {}, source, {}
    else:
        close = get_close_matches(source, [*cards(), *timm.list_pretrained()], n=1)
        raise UserError(
            f"backbone.model, {source}, is no timm model, pathology encoder or folder."
            + (f" Did you mean {close[0]}?" if close else "")
        )
    return found


@contextmanager
def _explained(model: str, source: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, ValueError) as error:
        is_open = not source.startswith(HUB) or ((card := find_card(model)) and not card.gated)
        if is_open or not _is_refusal(error):
            cause = str(error).strip().splitlines()[0]
            raise UserError(
                f"backbone.model, {model}, could not be loaded: {cause}\n"
                "Its weights are downloaded once, so the first run needs to reach huggingface.co. "
                "Without a network, set backbone.model=local-dir:FOLDER to a copy of its repository."
            ) from error
        raise UserError(
            f"Hugging Face refused {source}: it is gated, or does not exist. To get access:\n"
            f"  1. Accept its terms at https://huggingface.co/{source.removeprefix(HUB)}\n"
            "  2. Log in on this machine with `hf auth login`, or set HF_TOKEN."
        ) from error


def _is_refusal(error: BaseException | None) -> bool:
    if isinstance(error, HfHubHTTPError):
        return isinstance(error, GatedRepoError) or error.response.status_code in (401, 403)
    return error is not None and _is_refusal(error.__cause__)
