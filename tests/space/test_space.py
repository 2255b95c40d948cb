import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from asc_kedro.bags.arrays import ArrayBag
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.fewshot.stage import fit_inc
from asc_kedro.mil.settings import MilSettings
from asc_kedro.mil.stage import fit_mil
from asc_kedro.runtime.device import Device
from asc_kedro.space.fold_bags import FoldBags
from asc_kedro.space.learning import learn_space
from asc_kedro.space.mining import choose_tiles
from asc_kedro.space.projection import Projection
from asc_kedro.space.settings import Reduction
from asc_kedro.space.stage import learn_spaces
from asc_kedro.space.views import PENALTIES, ViewMap
from asc_kedro.stats.metrics import auc
from tests.support import planted_study, store_bag

SMALL = Reduction(width=6, bag_tiles=8)


def test_the_projection_spans_the_principal_directions_of_standardised_tiles():
    rng = np.random.default_rng(0)
    tiles = rng.normal(size=(900, 40)) / np.arange(1, 41) @ rng.normal(size=(40, 40)) + 5
    ours = Projection.fit(torch.tensor(tiles).float(), 4)(torch.tensor(tiles).float())
    theirs = PCA(4).fit_transform(StandardScaler().fit_transform(tiles))
    correlations = np.corrcoef(ours.float().T, theirs.T).diagonal(4)
    assert np.abs(correlations).min() > 0.999


def test_the_view_map_is_a_ridge_regression_and_knows_what_it_explains():
    rng = np.random.default_rng(0)
    tiles = rng.normal(size=(400, 8))
    moves = np.stack([tiles @ rng.normal(size=(8, 8)) + 1, rng.normal(size=(400, 8))])
    found = ViewMap.fit(
        *(torch.tensor(a).float() for a in (tiles, tiles + moves)), torch.arange(400)
    )
    ridge = Ridge(PENALTIES[0] * tiles.var(0).sum()).fit(tiles, moves[0])
    predicted = found(torch.tensor(tiles).float(), 0)
    np.testing.assert_allclose(predicted, tiles + ridge.predict(tiles), atol=1e-3)
    assert found.explained.tolist() == pytest.approx([1, 0], abs=0.02)


def test_a_wide_view_map_is_fitted_on_several_threads():
    tiles, before = (
        torch.randn(512, 384, generator=torch.Generator().manual_seed(0)),
        torch.get_num_threads(),
    )
    torch.set_num_threads(2)
    try:
        found = ViewMap.fit(tiles, torch.stack([tiles + 1, tiles - 2]), torch.arange(512))
    finally:
        torch.set_num_threads(before)
    assert found.explained.tolist() == pytest.approx([1, 1], abs=1e-3)


def test_chosen_tiles_hold_the_highest_and_stand_for_the_whole_bag():
    scores = torch.randn(2, 5000, generator=torch.Generator().manual_seed(0))
    rows, weights = choose_tiles(scores, 256, np.random.default_rng(0))
    assert len(set(rows)) == 256 and set(scores.topk(16).indices.flatten().tolist()) <= set(rows)
    assert weights.sum() == pytest.approx(5000)


def with_samples(bags, runtime):
    """Keep the true views of each bag's first five tiles only."""
    for name, bag in bags["0"].items():
        views = np.stack([bag.features(view)[:5] for view in (None, *bags.operations)])
        sample = store_bag(runtime, views, bags.operations, rows=np.arange(5)).entry
        bags["0"][name] = bag.with_sample(sample, bags.operations)


def test_the_projection_the_view_map_and_the_chosen_tiles_learn_nothing_from_test_slides(
    runtime, tmp_path
):
    _, folds, bags = planted_study(runtime)
    (fold,) = folds.folds

    def learned(store):
        empty = runtime.model_copy(update={"store": tmp_path / store})
        with_samples(bags, runtime)
        (stored,) = learn_spaces([fold], bags, SMALL, empty)
        files = stored.space.checksums()
        return [
            files[f"{name}.safetensors"] for name in ("projection/projection", "mined", "view_map")
        ]

    def replace(slides):
        for number, slide in enumerate(slides):
            tiles = 9 * np.random.default_rng(number).normal(size=(3, 40, 12))
            bags["0"][slide] = store_bag(runtime, tiles, bags.operations)

    before = learned("first")
    replace(fold.test)
    assert learned("second") == before
    replace(fold.train[:1])
    assert not set(learned("third")) & set(before)


@pytest.mark.parametrize(("tiles", "shift", "is_focal"), [(3, 5, True), (600, 0.2, False)])
def test_lesions_count_as_focal_only_if_the_highest_tiles_beat_the_mean(
    runtime, tiles, shift, is_focal
):
    cohort, folds, _ = planted_study(runtime, operations=())
    rng, bags = np.random.default_rng(0), {}
    for name, row in cohort.rows.items():
        features = rng.normal(size=(600, 16)) * np.linspace(2, 1, 16) + 0.1 * rng.normal(size=16)
        features[:tiles, -3:] += shift * row.target[0]
        bags[name] = ArrayBag(features.astype(np.float16))
    data = learn_space(FoldBags(folds.folds[0], bags, Device()), Reduction(width=15, bag_tiles=32))
    assert data.space.is_focal == is_focal


def test_a_space_is_learned_again_when_standardising_is_turned_off(runtime):
    cohort, folds, bags = planted_study(runtime, operations=())
    rng = np.random.default_rng(0)
    for name, row in cohort.rows.items():
        tiles = rng.normal(size=(1, 40, 4)) + np.r_[rng.normal(scale=20), 2 * row.target[0], 0, 0]
        bags["0"][name] = store_bag(runtime, tiles)
    # The first feature drowns the slides' means, unless it is standardised.
    for standardise in (True, False):
        (stored,) = learn_spaces(folds.folds, bags, Reduction(bag_tiles=8), runtime, standardise)
        assert stored.data.space.is_focal != standardise


def test_slides_made_of_a_few_repeated_tiles_give_a_finite_space(runtime):
    cohort, folds, _ = planted_study(runtime, slides=16, operations=())
    rng, bags = np.random.default_rng(0), {}
    for name in cohort.rows:
        tiles = rng.normal(size=(3, 300)).clip(0)[rng.integers(3, size=300)]
        bags[name] = store_bag(runtime, np.stack([tiles, 1.1 * tiles]), ("Hue",))
        sample = store_bag(
            runtime, np.stack([tiles, 1.1 * tiles])[:, :9], ("Hue",), rows=np.arange(9)
        )
        bags[name] = bags[name].with_sample(sample.entry, ("Hue",))
    (fold,) = folds.folds
    data = learn_space(FoldBags(fold, bags, Device(), ("Hue",)), Reduction())
    assert (
        data.views(fold.train)(0, 1).isfinite().all() and data.scorers(fold.train).isfinite().all()
    )


def test_a_lesion_of_one_tile_in_a_thousand_is_learned_and_found(runtime):
    cohort, folds, bags = planted_study(runtime, operations=())
    rng, (fold,) = np.random.default_rng(0), folds.folds
    for name, row in cohort.rows.items():
        tiles = rng.normal(size=(1, 3000, 48)) + 0.1 * rng.normal(size=48)
        tiles[0, 1500:1503, :3] += 5 * row.target[0]
        bags["0"][name] = store_bag(runtime, tiles)
    fits = fit_mil(folds, bags, MilSettings(seeds=1, bag_tiles=64), runtime).fits[1:]
    fits += fit_inc(folds, bags, IncSettings(repeats=1, baselines=()), runtime).fits
    truth = np.array([cohort.rows[slide].target[0] for slide in fold.test]) > 0
    for fit in fits:
        assert auc(truth, fit.logits()[1].mean((1, 2))) > 0.95, fit.method
