"""Check the final model's probabilities and calls on the binary TCGA tasks, from 40 training slides.

python -m benchmarks.accuracy.calibration FOLDER [DRAWS]
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from sklearn.metrics import balanced_accuracy_score

from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.mil.settings import MilSettings
from asc_kedro.model.in_memory import fit_model
from asc_kedro.model.settings import FinalSettings
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.process import claim
from asc_kedro.runtime.progress import silence
from asc_kedro.stats.calibration import calibration_intercept, logit, offset_to_prevalence
from benchmarks.accuracy.tasks import draws, read
from benchmarks.accuracy.tcga import DEVELOPMENT, HELD_OUT


def tested(folder: Path, count: int, hospitals: bool) -> Iterator[pd.DataFrame]:
    """Yield each draw's test slides, with the last class's logit and whether it is called."""
    for task in DEVELOPMENT + HELD_OUT:
        cohort, bags = read(folder, task)
        for fold in draws(cohort, range(count), hospitals) if len(cohort.task.classes) == 2 else ():
            model = fit_model(fold, bags, MilSettings(), IncSettings(), FinalSettings(), Device())
            scores = model.scores([bags[slide] for slide in fold.test])[:, -1]
            truth = [cohort.rows[slide].target[-1] > 0 for slide in fold.test]
            yield pd.DataFrame(
                {"truth": truth, "logit": logit(scores), "called": scores >= model.thresholds[-1]}
            )


def common_slope(tables: list[pd.DataFrame]) -> float:
    """Fit one calibration slope to all draws, each with an intercept of its own."""

    def loss(slope: float) -> float:
        losses = []
        for table in tables:
            truth, logits = table["truth"].to_numpy(), slope * table["logit"].to_numpy()
            logits += offset_to_prevalence(truth, logits, np.ones(len(truth)))
            losses.append(np.mean(np.logaddexp(0, logits) - truth * logits))
        return float(np.mean(losses))

    return float(minimize_scalar(loss, bounds=(0, 10)).x)


def figures(table: pd.DataFrame) -> dict[str, float]:
    truth, called = table["truth"].to_numpy(), table["called"]
    return {
        "intercept": calibration_intercept(truth, table["logit"].to_numpy())[0],
        "called": called.mean(),
        "accuracy": (called == truth).mean(),
        "balanced accuracy": balanced_accuracy_score(truth, called),
    }


def main(folder: str, count: str = "2") -> None:
    claim()
    for hospitals in (False, True):
        with silence():
            tables = list(tested(Path(folder), int(count), hospitals))
        print(f"{'Other' if hospitals else 'Same'} hospitals: slope {common_slope(tables):.2f}")
        print(pd.DataFrame(map(figures, tables)).describe().round(3), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
