import pandas as pd

from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.model.settings import PredictSettings
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.files import Files
from asc_kedro.runtime.runner import Runtime


def predict(
    settings: PredictSettings, cohort: CohortSettings, runtime: Runtime
) -> tuple[pd.DataFrame, Files]:
    if not settings.model or not settings.slides:
        raise UserError("Name a model and slides: --params predict.model=DIR,predict.slides=PATH")
    from asc_kedro.model.model import Model
    from asc_kedro.model.prediction import predict_slides
    from asc_kedro.report.prediction import prediction_files, prediction_table

    of_table = settings.model_dump(include={"folder", "sheet", "clinical", "clinical_sheet"})
    cohort = cohort.model_copy(update=of_table)
    model = Model(settings.model, runtime, settings.trust_code)
    predictions = predict_slides(model, settings.slides, cohort, settings.mpp, runtime)
    table = prediction_table(predictions)
    return table, prediction_files(predictions, table, runtime)
