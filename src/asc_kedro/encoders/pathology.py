"""Encoders' cards: those of the pathology encoders that have a short name, and the user's own."""

import tomllib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError

from asc_kedro.encoders.records import Crops, Interpolation, LibraryName, Pooling, Precision
from asc_kedro.encoders.sources import HUB, LOCAL, locate
from asc_kedro.runtime.errors import UserError, listing
from asc_kedro.runtime.progress import say
from asc_kedro.runtime.records import Record

CARD_SUFFIX = ".toml"
TERMS = {"licence", "permissive", "gated", "like"}
"""The fields of a card that do not change an embedding."""

Share = Annotated[float, Field(ge=0, le=1)]


class Card(Record):
    """How to load an encoder and feed it tiles. Its repository gives what the card leaves out."""

    model: str
    """A timm name, or a `hf-hub:` or `local-dir:` model."""
    like: str | None = None
    """The short name of the card that this one started from."""
    weights: Path | None = None
    """A checkpoint that replaces a timm model's own weights."""
    library: LibraryName | None = None
    arguments: dict[str, Any] = {}  # noqa: RUF012
    input_size: PositiveInt | None = None
    resize: PositiveInt | None = None
    crops: Crops | None = None
    interpolation: Interpolation | None = None
    mean: tuple[Share, Share, Share] | None = None
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    pooling: Pooling | None = None
    layer: PositiveInt | None = None
    precision: Precision | None = None
    licence: str | None = None
    permissive: bool = False
    """Whether the licence allows commercial use."""
    gated: bool | None = None
    """Whether its download needs a login."""

    def local_files(self) -> list[Path]:
        """List the files on this machine that the encoder is made from."""
        folder = Path(locate(self.model)[0]).glob("*") if self.model.startswith(LOCAL) else ()
        return sorted(filter(Path.is_file, folder)) + ([self.weights] if self.weights else [])


@cache
def cards() -> dict[str, Card]:
    text = files("asc_kedro.encoders").joinpath("pathology.toml").read_text(encoding="utf-8")
    known: dict[str, Card] = {}
    for name, facts in tomllib.loads(text).items():
        known[name] = _completed(facts, known)
    return known


def find_card(model: str) -> Card | None:
    """Look a pathology encoder up by its short name or by its repository."""
    repository, revision = locate(model)
    for name, card in cards().items():
        is_repository = card.model.casefold() == f"{HUB}{repository}".casefold()
        if is_repository or model.casefold() == name:
            pinned = f"{card.model}@{revision}" if revision else card.model
            return card.model_copy(update={"model": pinned, "like": name})
    return None


def card_of(model: str) -> Card:
    """Return the card for a value of `backbone.model`. A model without one gets a blank card."""
    if model.endswith(CARD_SUFFIX):
        return _read_card(Path(model).expanduser())
    model = model.replace("hf_hub:", HUB)
    return find_card(model) or _anchored(Card(model=model), Path())


def state_licence(model: str) -> None:
    """Tell the user if an encoder's licence restricts its use, and which encoders' do not."""
    if (card := find_card(model)) and not card.permissive:
        say(
            f"The encoder {model} is for non-commercial research only ({card.licence}), and a "
            "saved model holds its weights. For a permissive licence, set "
            "backbone.model=hibou-b (Apache-2.0, needs a login) or midnight (MIT, large)."
        )


def _read_card(path: Path) -> Card:
    try:
        facts = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        card = _anchored(_completed(facts, cards()), path.parent)
    except ValidationError as error:
        problems = [f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors()]
        raise UserError(f"The encoder card {path} is wrong:\n{listing(problems)}") from None
    except (OSError, ValueError) as error:
        raise UserError(f"The encoder card {path} cannot be read: {error}") from None
    if card.weights and not card.weights.is_file():
        raise UserError(f"The encoder card {path} names weights that do not exist: {card.weights}")
    return card


def _completed(facts: dict[str, Any], known: dict[str, Card]) -> Card:
    """Take what the facts leave out from the card that they are `like`."""
    if "like" not in facts:
        return Card(**facts)
    if str(facts["like"]) not in known:
        raise ValueError(f"like must be one of {', '.join(known)}.")
    return Card(**known[facts["like"]].model_dump() | facts)


def _anchored(card: Card, folder: Path) -> Card:
    """Read the card's paths as relative to `folder`."""
    model = card.model.replace("hf_hub:", HUB)
    if model.startswith(LOCAL):
        model = f"{LOCAL}{(folder / Path(locate(model)[0]).expanduser()).absolute()}"
    weights = card.weights and folder / card.weights.expanduser()
    return card.model_copy(update={"model": model, "weights": weights})
