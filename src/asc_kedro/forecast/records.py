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

    @classmethod
    def joined(cls, by_encoder: dict[str, "Forecast"]) -> "Forecast":
        """The encoders take their turns, so the times add up."""
        lines = [f"  {name}: {forecast.text}" for name, forecast in by_encoder.items()]
        return cls(
            text="\n".join(
                ["The encoders are studied one after another, so these add up:", *lines]
            ),
            will_run=all(forecast.will_run for forecast in by_encoder.values()),
        )
