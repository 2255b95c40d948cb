"""The `clinical` method: a linear model of the covariates, which also joins the final model."""

from collections.abc import Sequence

import numpy as np

from asc_kedro.cohort.covariates import Coding, Covariates
from asc_kedro.cohort.records import Fold
from asc_kedro.runtime.arrays import Floats
from asc_kedro.runtime.records import Record
from asc_kedro.stats.calibration import sigmoid
from asc_kedro.stats.regression import maximise
from asc_kedro.tasks import Task

EFFECTS, EFFECT_SHARES = np.array([0.25, 0.75, 2.5]), np.array([0.6, 0.3, 0.1])
"""How large a real effect may be, in logits for each standard deviation, and how often it is so."""


class Clinical(Record):
    """Each covariate's coding, and the weights, (coded columns, outputs), of them all."""

    codings: tuple[Coding, ...]
    weights: tuple[tuple[float, ...], ...]

    def __call__(self, slides: Sequence[Covariates]) -> Floats:
        """Give each slide's logits, (slides, outputs), which are 0 for an average patient."""
        return np.asarray(np.hstack([coding(slides) for coding in self.codings]) @ self.weights)


def fit_clinical(fold: Fold, slides: tuple[str, ...]) -> Clinical:
    """Learn the codings and the weights from these slides, counting a patient with one target once."""
    cases = tuple({(fold.patients.get(s, s), fold.targets[s]): s for s in slides}.values())
    values, targets = [fold.covariates[slide] for slide in cases], fold.targets_of(cases)
    codings = tuple(Coding.of(name, values) for name in fold.covariate_names)
    blocks = [coding(values) for coding in codings]
    outputs = range(len(fold.task.outputs))
    weights = np.transpose([_weights(fold.task, blocks, targets, output) for output in outputs])
    return Clinical(codings=codings, weights=weights.tolist())


def check_logits(fold: Fold) -> Floats:
    """Score each check slide by a model that was not fitted on it. Without covariates, all get 0."""
    if not fold.covariates:
        return np.zeros((len(fold.check), len(fold.task.outputs)))
    return np.vstack(
        [
            fit_clinical(fold, pair.fit)([fold.covariates[slide] for slide in pair.check])
            for pair in fold.pairs
        ]
    )


def _weights(task: Task, blocks: list[Floats], targets: Floats, output: int) -> Floats:
    """Fit all covariates together, and shrink each by the chance that it has no effect at all.

    That chance, and the size of its prior, come from the covariate alone. One penalty for all would
    either let noise in, or hold back a strong covariate such as the stage.
    """
    penalties, chances = [], []
    for block in blocks:
        likelihood, width = task.likelihood(block, targets, output), block.shape[1]
        evidence = np.log(EFFECT_SHARES) + [
            maximise(likelihood, np.full(width, effect**-2)).evidence for effect in EFFECTS
        ]
        penalties += [EFFECTS[evidence.argmax()] ** -2] * width
        # The more covariates are named, the less is expected of each.
        chances += [np.logaddexp.reduce(evidence) - np.log(len(blocks))] * width
    fitted = maximise(task.likelihood(np.hstack(blocks), targets, output), np.array(penalties))
    return fitted.coefficients * sigmoid(np.array(chances))
