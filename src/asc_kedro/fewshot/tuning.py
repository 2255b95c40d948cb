"""INC's sequential grid: settle k, then the similarity, then the temperature, by AUC on check slides."""

from collections.abc import Sequence
from typing import NamedTuple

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


class Grid:
    """The check slides' scores under each setting, in a space of one flatness.

    `slides` holds those slides for each k. A score is computed when it is first asked for.
    """

    def __init__(
        self,
        slides: dict[int, list[Anchored]],
        similarities: Sequence[float],
        temperatures: Sequence[float],
        flatten: int = 0,
    ) -> None:
        self._slides, self._flatten = slides, flatten
        self._similarities, self._temperatures = similarities, temperatures
        self._scores: dict[Setting, Floats] = {}

    def scores(self, setting: Setting) -> Floats:
        if setting not in self._scores:
            scores = [
                s.score(setting.similarity, setting.temperature) for s in self._slides[setting.k]
            ]
            self._scores[setting] = torch.stack(scores).cpu().numpy()
        return self._scores[setting]

    def settle(self, truth: Mask, among: Mask) -> "Choice":
        """Choose by the AUC on some slides. Each list starts from its first value, which a tie leaves in place."""
        tried: dict[Setting, GridPoint] = {}

        def quality(setting: Setting) -> float:
            area = np.nan_to_num(auc(truth[among], self.scores(setting)[among]), nan=0.5)
            tried[setting] = GridPoint(flatten=self._flatten, **setting._asdict(), auc=area)
            return float(area)

        best = Setting(next(iter(self._slides)), self._similarities[0], self._temperatures[0])
        best = max((best._replace(k=k) for k in self._slides), key=quality)
        best = max((best._replace(similarity=cut) for cut in self._similarities), key=quality)
        best = max((best._replace(temperature=heat) for heat in self._temperatures), key=quality)
        return Choice(tried[best], list(tried.values()), self.scores(best))


class Choice(NamedTuple):
    """The best setting, all that were tried, and all check slides' scores under the best."""

    point: GridPoint
    tried: list[GridPoint]
    scores: Floats


def choose(grids: Sequence[Grid], truth: Mask, among: Mask) -> Choice:
    choices = [grid.settle(truth, among) for grid in grids]
    best = max(choices, key=lambda choice: choice.point.auc)
    return best._replace(tried=[point for choice in choices for point in choice.tried])


def unbiased_scores(
    grids: Sequence[Grid], truth: Mask, parts: Sequence[Mask], chosen: Floats
) -> Floats:
    """Score each part under the setting that the others choose, on the scale of the `chosen` scores."""
    scores = chosen.copy()
    for part in parts:
        others = choose(grids, truth, ~part).scores
        scale = chosen.std() / max(float(others.std()), 1e-12)
        scores[part] = (others[part] - others.mean()) * scale + chosen.mean()
    return scores
