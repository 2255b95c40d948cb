from typing import Any

import pandas as pd

from asc_kedro.cohort.records import Cohort, Folds
from asc_kedro.report.predictions import join, metrics_table, predictions_table
from asc_kedro.runtime.files import Files
from asc_kedro.scoring.records import Fits


def gather(*parts: Fits) -> Fits:
    return Fits(
        fits=tuple(fit for part in parts for fit in part.fits),
        notes=tuple(note for part in parts for note in part.notes),
    )


def evaluate(cohort: Cohort, folds: Folds, fits: Fits) -> tuple[pd.DataFrame, pd.DataFrame]:
    results = list(join(cohort, folds, fits.fits))
    return predictions_table(results), metrics_table(results)


def write_report(saved_encoder: Files, **findings: Any) -> Files:
    """`saved_encoder` is an input so that it is in the folder by the time that is published."""
    from asc_kedro.report.page import Findings, build_report

    return build_report(Findings(**findings))
