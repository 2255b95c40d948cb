"""The pathology encoders that have a short name."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from asc_kedro.encoders.records import Colour, Crops, Pooling
from asc_kedro.runtime.progress import say
from asc_kedro.runtime.records import Record

HUB = "hf-hub:"


class Card(Record):
    """What a model's card says of how to load and use it."""

    repository: str
    licence: str
    permissive: bool = False
    """Whether the licence allows commercial use."""
    gated: bool = False
    """Whether its download needs a login."""
    pooling: Pooling
    crops: Crops = "whole"
    input_size: int = 224
    mean: Colour | None = None
    std: Colour | None = None
    arguments: dict[str, Any] = {}  # noqa: RUF012


@cache
def cards() -> dict[str, Card]:
    text = files("asc_kedro.encoders").joinpath("pathology.toml").read_text(encoding="utf-8")
    return {name: Card(**facts) for name, facts in tomllib.loads(text).items()}


def find_card(model: str) -> Card | None:
    """Look a model up by its short name or by its repository."""
    wanted = model.replace("hf_hub:", HUB).removeprefix(HUB).casefold()
    names = ((card, (name, card.repository.casefold())) for name, card in cards().items())
    return next((card for card, known in names if wanted in known), None)


def state_licence(model: str) -> None:
    """Tell the user if an encoder's licence restricts its use, and which encoder's does not."""
    if (card := find_card(model)) and not card.permissive:
        say(
            f"The encoder {model} is for non-commercial research only ({card.licence}), and a "
            "saved model holds its weights. For a permissive licence, set "
            "backbone.model=h-optimus-0 (Apache-2.0)."
        )
