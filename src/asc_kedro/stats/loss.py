"""The class-balanced cross-entropy on which models are compared."""

import numpy as np

from asc_kedro.runtime.arrays import Floats


def balancing_weights(targets: Floats) -> Floats:
    """Weigh slides so that each output's positives count as much as its negatives.

    Shapes: targets and result (slides, outputs).
    """
    share = targets.mean(0)
    return np.asarray(0.5 / np.where(targets > 0, share, 1 - share))


def balanced_loss(logits: Floats, targets: Floats) -> Floats:
    """Average each member's cross-entropy over slides, heads and outputs.

    Shapes: logits (slides, members, heads, outputs); targets (slides, outputs); result (members,).
    """
    return np.asarray(slide_losses(logits, targets).mean(0))


def slide_losses(logits: Floats, targets: Floats) -> Floats:
    """Give the terms of `balanced_loss`: (slides, members)."""
    losses = np.logaddexp(0, logits) - logits * targets[:, None, None]
    return np.asarray((losses * balancing_weights(targets)[:, None, None]).mean((2, 3)))
