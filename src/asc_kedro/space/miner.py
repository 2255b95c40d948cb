"""What a fold's slide labels alone say of its tiles: which to learn from, and how its lesions lie."""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from asc_kedro.runtime.arrays import Floats
from asc_kedro.space.fold_bags import FoldBags, Slides
from asc_kedro.space.mining import WITNESSES, choose_tiles, fit_scorers
from asc_kedro.space.places import fit_context
from asc_kedro.space.projection import Projection
from asc_kedro.space.settings import NARROW
from asc_kedro.stats.loss import balancing_weights
from asc_kedro.stats.metrics import auc


class Miner:
    """Fitting a scorer costs the square of the width, so wide bags are projected for it."""

    def __init__(self, data: FoldBags) -> None:
        self._data, self._narrowing = data, None
        if data.features(data.fold.train[0]).shape[1] > 2 * NARROW:
            self._narrowing = Projection.fit(data.sample(), NARROW)
        self._scorers = cache(self._fit_scorers)

    def choose(self, count: int) -> dict[str, Any]:
        """Choose tiles for each set of slides that the fold fits on, by that set's labels alone."""
        mined: dict[str, Any] = {}
        rng = np.random.default_rng(0)
        for index, slides in enumerate(self._data.fold.fitted):
            mined[f"{index}.scorers"] = self._scorers(slides).cpu().numpy()
            for place, slide in enumerate(slides):
                chosen = choose_tiles(self._scores(slides, slide).T, count, rng)
                mined[f"{index}.{place}.rows"], mined[f"{index}.{place}.weights"] = chosen
        return mined

    def context(self) -> float:
        data, train = self._data, self._data.fold.train
        scored = ((self._scores(train, s), places) for s in train if (places := data.places(s)))
        return fit_context(scored, self._sides(train))

    def is_focal(self) -> bool:
        """Tell whether slides' highest tiles make under half the error of their mean, and of chance."""
        highest, mean = self.check_aucs()
        return 1 - highest < (1 - max(mean, 0.5)) / 2

    def check_aucs(self) -> tuple[float, float]:
        """Give the check slides' AUC by their highest tiles, and by their mean along the classes' difference."""
        data, aucs = self._data, []
        slides = tuple(data.fold.targets)
        sides = dict(zip(slides, self._sides(slides) > 0, strict=True))
        means = {slide: data.standardiser(data.features(slide)).mean(0) for slide in slides}
        for pair in data.fold.pairs:
            known = self._sides(pair.fit)
            fitted = torch.stack([means[slide] for slide in pair.fit])
            contrast = fitted.T @ fitted.new_tensor((2 * known - 1) * balancing_weights(known))
            both = [
                torch.stack([_highest(self._scores(pair.fit, slide)), means[slide] @ contrast], 1)
                for slide in pair.check
            ]
            truth = np.array([sides[slide] for slide in pair.check])
            for flags, scores in zip(truth.T, torch.stack(both, 2).cpu().numpy(), strict=True):
                aucs.append([auc(flags, ranking) for ranking in scores])
        measured = [row for row in aucs if np.isfinite(row).all()] or [[0.5, 0.5]]
        highest, mean = np.mean(measured, 0).tolist()
        return highest, mean

    def _scores(self, slides: Slides, slide: str) -> Tensor:
        return self._data.features(slide).float() @ self._scorers(slides).T

    def _sides(self, slides: Slides) -> Floats:
        return self._data.fold.task.sides(self._data.fold.targets_of(slides))

    def _fit_scorers(self, slides: Slides) -> Tensor:
        """Give each output's scorer of the tiles as methods see them, (outputs, width)."""
        data, narrowing = self._data, self._narrowing
        if not narrowing:
            return fit_scorers(lambda place: data.features(slides[place]), self._sides(slides))
        narrow = cache(lambda place: narrowing(data.features(slides[place])))
        return fit_scorers(narrow, self._sides(slides)) @ narrowing.axes.T


def _highest(scores: Tensor) -> Tensor:
    return scores.topk(min(WITNESSES, len(scores)), dim=0).values.mean(0)
