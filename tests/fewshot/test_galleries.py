import numpy as np

from asc_kedro.fewshot.galleries import Draw, select
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.methods import tile_labels
from asc_kedro.space.fold_bags import FoldBags
from tests.support import planted_study


def test_one_annotated_slide_does_not_shut_the_others_out(runtime, monkeypatch):
    _, folds, bags = planted_study(runtime)
    (fold,), outline = folds.folds, np.arange(30) < 4
    slide = fold.train[1]
    fold = fold.model_copy(update={"annotations": {slide: None}})
    labels = outline[: bags["0"][slide].summary.count].astype(int)
    monkeypatch.setattr(tile_labels, "_labels", lambda *_: labels)
    data = FoldBags(fold, bags["0"], runtime.hardware)
    slides, tiles = select(data, fold.train, Draw(0, 0), IncSettings().gallery).positives.T
    assert tiles[slides == 1].tolist() == [0, 1, 2, 3]
    assert len(set(slides)) > 5 and (tiles < 4).mean() > 0.9
