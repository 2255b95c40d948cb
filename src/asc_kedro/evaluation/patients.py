"""The final model's one score and call for each patient."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from asc_kedro.cohort.records import Row
from asc_kedro.evaluation.scored import Scored
from asc_kedro.runtime.arrays import Floats

MIXED = "differs by slide"


def patients_table(results: Iterable[Scored]) -> pd.DataFrame:
    """Average the scores, and the thresholds, over a patient's slides and the folds that tested them.

    A patient with labelled slides is scored on those alone, as in the statistics.
    """
    found: dict[str, list[tuple[Row, Scored, Floats]]] = defaultdict(list)
    for result in results:
        task = result.task
        for row, scores in zip(result.rows, result.scores, strict=True):
            found[row.patient].append((row, result, scores))
    described, targets, means, thresholds = [], [], [], []
    for patient in sorted(found):
        labelled = [entry for entry in found[patient] if entry[0].target]
        rows, fits, slide_scores = zip(*(labelled or found[patient]), strict=True)
        described.append((patient, fits[0].split, len({row.slide_id for row in rows})))
        targets.append({row.target for row in rows})
        means.append(np.mean(slide_scores, axis=0))
        thresholds.append(np.mean([fit.thresholds for fit in fits], axis=0))
    table = pd.DataFrame(described, columns=["patient", "split", "slides"])
    labels = pd.DataFrame(task.target_columns([next(iter(found)) for found in targets]))
    if any(mixed := [len(found) > 1 for found in targets]):
        labels = labels.astype(object)
        labels.loc[mixed] = MIXED
    return table.join(labels).assign(**task.columns(np.array(means), np.array(thresholds)))
