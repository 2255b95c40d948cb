import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import convolve

from asc_kedro.api import SlideClassifier, predict
from asc_kedro.space.places import Places

SIDE = 16
GRID = np.stack(np.divmod(np.arange(SIDE**2), SIDE), 1)


@given(seed=st.integers(0, 99), step=st.sampled_from([1, 224, 512]))
def test_neighbours_are_the_eight_adjoining_tiles_that_hold_tissue(seed, step):
    rng = np.random.default_rng(seed)
    tissue, values = rng.random((SIDE, SIDE)) < 0.7, rng.normal(size=(SIDE, SIDE))
    ring = np.array([[1.0, 1, 1], [1, 0, 1], [1, 1, 1]])
    sums, counts = (convolve(a, ring, mode="constant") for a in (values * tissue, 1.0 * tissue))
    expected = np.where(counts > 0, sums / counts.clip(1), values)[tissue]
    found = Places(step * np.argwhere(tissue) + 7).around(torch.tensor(values[tissue])[:, None])
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-9)


def test_a_single_tile_keeps_its_score():
    assert Places(GRID[:1], 0.5).smooth(torch.tensor([[3.0]])).item() == 3


def test_noise_is_halved_but_a_lesion_of_one_tile_stands():
    logits = torch.randn(SIDE**2, 1, generator=torch.Generator().manual_seed(0))
    logits[100] = 8
    smooth = Places(GRID, 0.5).smooth(logits)
    assert smooth[100] > 6.5 and smooth[:80].std() < 0.65 * logits[:80].std()


def cohort(is_scattered, seed):
    rng, labels, bags, lesions = np.random.default_rng(seed), np.arange(30) % 2, [], []
    for label in labels:
        distances = np.abs(GRID - rng.integers(2, SIDE - 2, 2)).max(1)
        lesions.append(label * (rng.permutation(distances) if is_scattered else distances) == 1)
        bags.append(rng.normal(size=(SIDE**2, 8)) + 3 * lesions[-1][:, None] * np.eye(8)[0])
    return bags, labels, lesions


@pytest.mark.parametrize(("is_scattered", "context"), [(False, 0.5), (True, 0)])
def test_neighbours_count_only_where_lesions_lie_together(is_scattered, context):
    bags, labels, _ = cohort(is_scattered, 0)
    model = SlideClassifier(final={"methods": ["mean_pool"]}).fit(bags, labels, coords=[GRID] * 30)
    assert model.model_.ensemble.parts[0].context == pytest.approx(context, abs=0.05)


def test_a_saved_model_uses_coordinates_and_says_where_they_are_missing(tmp_path):
    bags, labels, _ = cohort(False, 0)
    model = SlideClassifier(mil={"model": "max", "epochs": 1}, final={"methods": ["max"]})
    model.fit(bags[:24], labels[:24], coords=[GRID] * 24).save(tmp_path)
    table = predict(tmp_path, {"a": bags[25], "b": bags[25]}, coords={"a": GRID})
    assert table["score_1"][0] == pytest.approx(model.predict_proba(bags[25:26], [GRID])[0, 1])
    with pytest.warns(UserWarning, match="without their tiles' coordinates"):
        assert table["score_1"][1] == pytest.approx(model.predict_proba(bags[25:26])[0, 1])
    assert table["score_1"][0] != table["score_1"][1]
    assert ["without their tiles' coordinates" in reason for reason in table["reason"]] == [
        False,
        True,
    ]


@pytest.mark.parametrize("method", ["mean_pool", "dsmil", "abmil", "inc"])
def test_context_sharpens_every_methods_heatmap(method):
    bags, labels, lesions = cohort(False, 0)
    quick = {
        "mil": {"epochs": 2, "seeds": 1},
        "inc": {"repeats": 1, "flatten": 0, "max_tiles": 2000},
    }
    model = SlideClassifier(**quick, final={"methods": [method]})
    model.fit(bags[:24], labels[:24], coords=[GRID] * 24)

    def contrast(coords):
        logits = np.concatenate([model.tile_logits(bag, coords) for bag in bags[24:]])
        inside = np.concatenate(lesions[24:])
        return (logits[inside].mean() - logits[~inside].mean()) / logits[~inside].std()

    assert contrast(GRID) > 1.1 * contrast(None)
