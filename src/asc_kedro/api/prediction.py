"""Applying a saved model."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from asc_kedro.api.bags import array_bags, is_table
from asc_kedro.bags.hdf5 import write_bag
from asc_kedro.cohort.records import Cohort, Row
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.model.model import Model
from asc_kedro.model.prediction import predict_cohort, predict_slides
from asc_kedro.report.prediction import prediction_files, prediction_table
from asc_kedro.report.publish import check_output, publish_into
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.progress import silence
from asc_kedro.runtime.runner import Runtime
from asc_kedro.slides.records import Source
from asc_kedro.slides.settings import Mpp


def predict(
    model: str | Path,
    slides: Any,
    output: str | Path | None = None,
    *,
    coords: Sequence[Any] | None = None,
    mpp: float | None = None,
    cohort: CohortSettings | None = None,
    runtime: Runtime | None = None,
    trust_code: bool = False,
    verbose: bool = False,
) -> pd.DataFrame:
    """Score slides by a model's folder, and return one row a slide.

    `slides` is a slide or feature file, a folder of them, or a slide table. It may also be one bag,
    (tiles, width), a list of bags, or a dict of them by id, with `coords`, (tiles, 2), in that form.
    The column `new_site` is true where the slides, as a whole, are unlike those that the model knows.
    With `output`, also write what the prediction pipeline does. `cohort` says how to read a table
    whose columns are not the study's. `trust_code` lets a model import the class of a user's network.
    Tiles and embeddings are kept only if a `runtime` with a store is given.
    """
    if output:
        check_output(Path(output), ["predictions.csv", "report.html"])
    with TemporaryDirectory() as scratch, silence(not verbose):
        runtime = runtime or Runtime(store=Path(scratch, "store"))
        loaded = Model(Path(model), runtime, trust_code)
        if isinstance(slides, str | PathLike):
            settings, resolution = cohort or CohortSettings(), Mpp(mpp) if mpp else None
            predictions = predict_slides(loaded, Path(slides), settings, resolution, runtime)
        else:
            predictions = predict_cohort(
                loaded, _as_files(loaded, slides, coords, scratch), runtime
            )
        table = prediction_table(predictions)
        if output:
            publish_into(prediction_files(predictions, table, runtime), Path(output))
    return table


def _as_files(model: Model, slides: Any, coords: Any, folder: str) -> Cohort:
    """Write arrays out, so that they pass every check that a feature file does."""
    if model.card.codings:
        raise UserError("This model also needs covariates, so give it a slide table.")
    if not isinstance(slides, Mapping) and is_table(slides):
        slides, coords = [slides], None if coords is None else [coords]
    by_id = slides if isinstance(slides, Mapping) else dict(enumerate(slides))
    if isinstance(coords, Mapping):
        coords = [coords.get(name) for name in by_id]
    rows, bags = {}, array_bags(list(by_id.values()), coords)
    for number, (name, bag) in enumerate(zip(map(str, by_id), bags, strict=True)):
        path = Path(folder, f"{number}.h5")
        with write_bag(path, (), len(bag.tiles)) as file:
            file.append(bag.tiles[None], bag.corners)
        rows[name] = Row(number=number, source=Source(slide_id=name, features=path), patient=name)
    return Cohort(name="the arrays", task=model.card.task, rows=rows, patients_known=False)
