import numpy as np
import pytest
import torch
from sklearn.covariance import ShrunkCovariance

from asc_kedro.bags.arrays import ArrayBag
from asc_kedro.cohort.folds import plan_folds
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.methods import tile_labels
from asc_kedro.methods.probe import SHRINKAGE, Probe
from asc_kedro.mil.settings import MilSettings
from asc_kedro.runtime.device import Device
from asc_kedro.space.fold_bags import FoldBags
from asc_kedro.stats.metrics import auc
from tests.support import make_cohort

LESION = np.arange(60) < 6
OUTLINES = {"exact": LESION, "rough": np.arange(60) < 18, "incomplete": np.arange(60) < 2}


def fitted(monkeypatch, annotated, outline, standardise=True):
    """Slides differ in stain and lesions in kind, so that a few outlines alone would mislead."""
    rng, bags = np.random.default_rng(0), {}
    cohort = make_cohort([(n % 2,) for n in range(60)], split=["train"] * 40 + ["test"] * 20)
    for name, row in cohort.rows.items():
        lesion = 3 * np.eye(24)[0] + 0.5 * rng.normal(size=24)
        tiles = rng.normal(size=(60, 24)) + 0.3 * rng.normal(size=24)
        bags[name] = ArrayBag((tiles + row.target[0] * np.outer(LESION, lesion)).astype(np.float16))
    (fold,) = plan_folds(cohort, CohortSettings()).folds
    fold = fold.model_copy(update={"annotations": dict.fromkeys(fold.train[1::2][:annotated])})
    monkeypatch.setattr(tile_labels, "_labels", lambda *_: outline.astype(int))
    data = FoldBags(fold, bags, Device(), standardise=standardise)
    return data, Probe("probe", MilSettings()).fit(data, (0,))[0]


def test_with_every_outline_it_is_a_shrunk_linear_discriminant(monkeypatch):
    data, (probe, _) = fitted(monkeypatch, 20, LESION, standardise=False)
    tiles = np.stack([data.bags[slide].tiles for slide in data.fold.train]).astype(float)
    is_lesion = np.outer(np.arange(40) % 2, LESION) > 0
    normal = ShrunkCovariance(shrinkage=SHRINKAGE / (1 + SHRINKAGE)).fit(np.vstack(tiles[::2]))
    expected = normal.precision_ @ (tiles[is_lesion].mean(0) - tiles[~is_lesion].mean(0))
    assert np.corrcoef(probe.weight[:, 0], expected)[0, 1] > 0.9999


@pytest.mark.parametrize("outline", OUTLINES)
@pytest.mark.parametrize("annotated", [1, 3])
def test_a_few_poor_outlines_find_the_lesions(monkeypatch, annotated, outline):
    data, (probe, check) = fitted(monkeypatch, annotated, OUTLINES[outline])
    tiles = torch.cat([probe(data.features(slide)).tiles for slide in data.fold.test])
    assert auc(np.outer(np.arange(20) % 2, LESION).ravel() > 0, tiles.numpy().ravel()) > 0.93
    assert auc(data.fold.targets_of(data.fold.check).ravel() > 0, check.ravel()) > 0.8
