"""Applying a saved model from Python, without Kedro."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.model.model import Model
from asc_kedro.model.prediction import predict_slides
from asc_kedro.report.prediction import prediction_files, prediction_table
from asc_kedro.report.publish import check_output, publish_into
from asc_kedro.runtime.runner import Runtime
from asc_kedro.slides.settings import Mpp


def predict(
    model: str | Path,
    slides: str | Path,
    output: str | Path | None = None,
    *,
    mpp: float | None = None,
    cohort: CohortSettings | None = None,
    runtime: Runtime | None = None,
) -> pd.DataFrame:
    """Score a slide or feature file, a folder of them, or a slide table. Return one row a slide.

    With `output`, also write what the prediction pipeline does. `cohort` says how to read a table
    whose columns are not the study's.
    Tiles and embeddings are kept only if a `runtime` with a store is given.
    """
    if output:
        check_output(Path(output), ["predictions.csv", "report.html"])
    with TemporaryDirectory() as scratch:
        runtime = runtime or Runtime(store=Path(scratch))
        loaded = Model(Path(model), runtime)
        settings, resolution = cohort or CohortSettings(), Mpp(mpp) if mpp else None
        predictions = predict_slides(loaded, Path(slides), settings, resolution, runtime)
        table = prediction_table(predictions)
        if output:
            publish_into(prediction_files(predictions, table, runtime), Path(output))
    return table
