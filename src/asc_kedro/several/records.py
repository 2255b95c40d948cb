"""What a study holds for each of its encoders."""

from asc_kedro.bags.records import Bags
from asc_kedro.encoders.records import Encoders
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.runtime.records import Record
from asc_kedro.scoring.records import Fits
from asc_kedro.search.records import Searches
from asc_kedro.slides.records import Tiles


class Branch(Record):
    """What a study of one encoder alone, without covariates, would make. The stages fill it in."""

    tiles: Tiles
    backbone: BackboneSettings
    encoders: Encoders = Encoders(folds={})
    bags: Bags = Bags(sets=(), folds={}, operations=())
    searches: Searches = Searches()
    parts: Fits = Fits()
    finals: Fits = Fits()


class Branches(Record):
    """By the encoders' names, in the user's order. A study of one encoder has none."""

    named: dict[str, Branch] = {}  # noqa: RUF012
