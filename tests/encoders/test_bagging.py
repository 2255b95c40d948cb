import numpy as np
import pytest

from asc_kedro.augment.corruptions import CORRUPTIONS
from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.bags.importing import import_features
from asc_kedro.encoders.bagging import embed_slides
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import prepare_encoders
from asc_kedro.runtime.errors import UserError
from asc_kedro.slides.settings import TileSettings
from asc_kedro.slides.stage import tile_slides
from tests.support import TINY_ENCODER, tissue, write_h5

AUGMENT = AugmentSettings(operations=("Hue",), view_tiles="all")
SAMPLED = AugmentSettings(operations=("Hue",), view_tiles=3)


def embedded(folds, tiles, runtime, corruption=None, augment=AUGMENT):
    encoders = prepare_encoders(
        folds, tiles, BackboneSettings(**TINY_ENCODER, method="frozen"), augment, runtime
    )
    return embed_slides(folds, tiles, encoders, augment, runtime, corruption)


def with_features(tiled, runtime, folder, change):
    """Give each slide a file of every other one of its tiles, last first."""
    own, sources = embedded(*tiled, runtime)["0"], []
    for name, slide in tiled[1].slides.items():
        datasets = {
            "features": change(own[name].features()[::-2]),
            "coords": own[name].coords()[::-2],
        }
        path = write_h5(folder / f"{name}.h5", datasets, {"coords": {"patch_size_level0": 64}})
        sources.append(slide.source.model_copy(update={"features": path}))
    return own, tile_slides(sources, TileSettings(), runtime, import_features(sources, runtime))


def test_given_features_gain_views_at_their_own_coordinates(tiled, runtime, tmp_path):
    own, tiles = with_features(tiled, runtime, tmp_path, lambda features: features * 1.01)
    (fold,), bags = tiled[0].folds, embedded(tiled[0], tiles, runtime)["0"]
    for name in fold.train:
        assert np.array_equal(bags[name].features(), own[name].features()[::-2] * 1.01)
        np.testing.assert_allclose(
            bags[name].features("Hue"), own[name].features("Hue")[::-2], atol=0.01
        )
    assert all(bags[name].entry == tiles.imported[name].entry for name in fold.test + fold.check)


@pytest.mark.parametrize("given", [False, True])
def test_a_sample_holds_the_true_views_of_its_rows(tiled, runtime, tmp_path, given):
    tiles = with_features(tiled, runtime, tmp_path, np.asarray)[1] if given else tiled[1]
    whole = embedded(tiled[0], tiles, runtime)["0"]
    sampled = embedded(tiled[0], tiles, runtime, augment=SAMPLED)["0"]
    for name in tiled[0].folds[0].train:
        rows = sampled[name].viewed_rows()
        assert len(rows) == 3
        np.testing.assert_allclose(
            sampled[name].features("Hue"), whole[name].features("Hue")[rows], atol=0.01
        )


def test_features_replaced_by_another_encoders_get_no_views(tiled, runtime, tmp_path):
    embedded(tiled[0], with_features(tiled, runtime, tmp_path, np.asarray)[1], runtime)
    _, tiles = with_features(tiled, runtime, tmp_path, lambda features: features[:, ::-1])
    with pytest.raises(UserError, match=r"(?s)the cosine is.*backbone\.model"):
        embedded(tiled[0], tiles, runtime)


def test_features_that_come_with_views_are_searchable(tiled, runtime):
    own = embedded(*tiled, runtime)["0"]
    sources = [
        s.source.model_copy(update={"path": None, "features": own[n].path})
        for n, s in tiled[1].slides.items()
    ]
    assert embedded(tiled[0], import_features(sources, runtime), runtime).operations == ("Hue",)


def test_only_test_slides_are_corrupted(tiled, runtime):
    clean, corrupted = embedded(*tiled, runtime)["0"], embedded(*tiled, runtime, corruption=0)["0"]
    changed = {
        name
        for name in clean
        if not np.array_equal(clean[name].features(), corrupted[name].features())
    }
    assert changed == set(tiled[0].folds[0].test)


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_each_corruption_grows_with_its_severity(corruption):
    tile = tissue(224)
    harms = [
        np.abs(corruption(tile, level, np.random.default_rng(0)) - tile.astype(int)).mean()
        for level in (0, 2, 4)
    ]
    assert 0 < harms[0] < harms[1] < harms[2]
