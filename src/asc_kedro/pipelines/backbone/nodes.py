from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.cohort.records import Folds
from asc_kedro.encoders.records import Consistency, Encoders
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.forecast.records import Forecast
from asc_kedro.runtime.files import Files
from asc_kedro.runtime.runner import Runtime
from asc_kedro.slides.records import Tiles


def train(
    folds: Folds,
    tiles: Tiles,
    settings: BackboneSettings,
    augment: AugmentSettings,
    runtime: Runtime,
    forecast: Forecast,
) -> Encoders:
    """`forecast` is an input so that the user has read it before the long work starts."""
    from asc_kedro.encoders.stage import prepare_encoders

    return prepare_encoders(folds, tiles, settings, augment, runtime)


def measure(
    folds: Folds, tiles: Tiles, encoders: Encoders, settings: BackboneSettings, runtime: Runtime
) -> Consistency:
    from asc_kedro.encoders.stage import measure_consistency

    return measure_consistency(folds, tiles, encoders, settings, runtime)


def save(folds: Folds, tiles: Tiles, encoders: Encoders, runtime: Runtime) -> Files:
    from asc_kedro.encoders.saved import seen_by

    if not (encoder := encoders.folds.get(folds.shipped.name)):
        return {}
    return encoder.files() | seen_by(encoder, folds, tiles, runtime.artifacts).files()
