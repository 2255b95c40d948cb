"""The losses. The two ASC losses are our reconstruction: the paper's own is not published."""

import torch
from torch import Tensor

STUDENT_TEMPERATURE, TEACHER_TEMPERATURE = 0.1, 0.04


def dino_loss(student: Tensor, teacher: Tensor, centre: Tensor) -> Tensor:
    """Cross-entropy from each centred, sharpened teacher crop to every other student crop.

    Shapes: student (crops, batch, prototypes); teacher the same, of the first crops only.
    """
    targets = ((teacher - centre) / TEACHER_TEMPERATURE).softmax(-1)
    predictions = (student / STUDENT_TEMPERATURE).log_softmax(-1)
    all_pairs = (targets.sum(0) * predictions.sum(0)).sum(-1)
    own_pairs = (targets * predictions[: len(teacher)]).sum((0, -1))
    return (own_pairs - all_pairs).mean() / (len(teacher) * (len(student) - 1))


def asc_loss(between: Tensor, original: Tensor, strong: Tensor, magnitude: Tensor) -> Tensor:
    """|e_m - ((1 - m) e_0 + m e_1)|^2 over the total variance of e_0.

    The ends are the teacher's: on the student's own, the embeddings collapse.
    Shapes: embeddings (batch, width); magnitude (batch,).
    """
    return _miss(between, original, strong, magnitude).mean() / original.var(0).sum()


def anchor_loss(ends: Tensor, frozen: Tensor) -> Tensor:
    """|e - e_frozen|^2 over the total variance of the frozen e_0, summed over both ends.

    Shapes: both (2, batch, width), e_0 then e_1.
    """
    return (ends - frozen).square().sum((0, 2)).mean() / frozen[0].var(0).sum()


def error_loss(between: Tensor, ends: Tensor, magnitude: Tensor, operations: int) -> Tensor:
    """The mean over operations of the squared error, |miss|^2 over |e_1 - e_0|^2.

    Tile i has operation i mod `operations`. No gradient rewards moving the ends apart.
    """
    miss = _miss(between, ends[0], ends[1], magnitude)
    moved = (ends[1] - ends[0]).detach().square().sum(1)
    # An operation may leave its few tiles as they are, as sharpening does to flat ones.
    least = 1e-3 * moved.mean()
    groups = [slice(first, None, operations) for first in range(min(operations, len(miss)))]
    return torch.stack([miss[g].mean() / moved[g].mean().maximum(least) for g in groups]).mean()


def mae_loss(predicted: Tensor, patches: Tensor) -> Tensor:
    """Mean squared error on hidden patches, (batch, hidden, pixels), each one standardised."""
    variance, mean = torch.var_mean(patches, -1, keepdim=True)
    return (predicted - (patches - mean) / (variance + 1e-6).sqrt()).square().mean()


def _miss(between: Tensor, original: Tensor, strong: Tensor, magnitude: Tensor) -> Tensor:
    return (between - torch.lerp(original, strong, magnitude[:, None])).square().sum(1)
