"""INC's sequential grid: settle k, then the similarity, then the temperature, by AUC on check slides."""

from collections.abc import Sequence

import numpy as np
import torch

from asc_kedro.fewshot.records import GridPoint
from asc_kedro.fewshot.retrieval import Anchored, Setting
from asc_kedro.runtime.arrays import Floats, Mask
from asc_kedro.stats.metrics import auc

QUANTILES = (0.5, 0.1, 0.75, 0.9, 0.99)
K_FACTORS = (1, 0.25, 0.5, 2, 4)


def default_ks(positives: int) -> list[int]:
    """Scale k to the gallery: the paper's 16,000 positive tiles give about its 40."""
    return list(dict.fromkeys(max(1, round(factor * positives**0.5 / 3)) for factor in K_FACTORS))


def default_similarities(slides: Sequence[Anchored]) -> list[float]:
    """Take quantiles of how similar a slide's tiles are to its anchor: that differs by encoder."""
    quantiles = [np.quantile(slide.similarities.cpu().numpy(), QUANTILES) for slide in slides]
    return list(dict.fromkeys(np.median(quantiles, axis=0).round(4).tolist()))


def sequential_grid(
    slides: dict[int, list[Anchored]],
    truth: Mask,
    similarities: Sequence[float],
    temperatures: Sequence[float],
    flatten: int = 0,
) -> tuple[GridPoint, list[GridPoint], Floats]:
    """Return the best setting, all that were tried, and the best one's scores.

    `slides` holds the check slides for each k, in a space of the given flatness. Each list starts
    from its first value, which a tie leaves in place.
    """
    best = Setting(next(iter(slides)), similarities[0], temperatures[0])
    scores: dict[Setting, Floats] = {}

    def quality(setting: Setting) -> float:
        if setting not in scores:
            own = [
                slide.score(setting.similarity, setting.temperature) for slide in slides[setting.k]
            ]
            scores[setting] = torch.stack(own).cpu().numpy()
        return auc(truth, scores[setting])

    best = max((best._replace(k=k) for k in slides), key=quality)
    best = max((best._replace(similarity=each) for each in similarities), key=quality)
    best = max((best._replace(temperature=each) for each in temperatures), key=quality)
    points = {
        setting: GridPoint(flatten=flatten, **setting._asdict(), auc=quality(setting))
        for setting in list(scores)
    }
    return points[best], list(points.values()), scores[best]
