"""What a forecast is made from, and what it says."""

from dataclasses import dataclass

from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.cohort.records import Folds
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.mil.settings import MilSettings
from asc_kedro.runtime.records import Record
from asc_kedro.search.settings import SearchSettings
from asc_kedro.slides.records import Tiles


@dataclass(frozen=True)
class Study:
    folds: Folds
    tiles: Tiles
    backbone: BackboneSettings
    augment: AugmentSettings
    mil: MilSettings
    search: SearchSettings
    inc: IncSettings


class Forecast(Record):
    """`will_run` is false if a later stage is known to refuse these settings. `text` then says why."""

    text: str
    will_run: bool = True
