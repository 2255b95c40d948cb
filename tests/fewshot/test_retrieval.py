import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import normalize

from asc_kedro.fewshot.predictor import anchored
from asc_kedro.fewshot.retrieval import Gallery
from asc_kedro.fewshot.unit_space import UnitSpace, widest
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.errors import UserError
from benchmarks.baselines.inc import PlainInc
from tests.support import SHARED, needs_shared

CPU = Device()
SETTING = ("k", "threshold", "temperature", "anchors")


def units(count, seed, shared=0.0):
    return normalize(torch.randn(count, 16, generator=torch.Generator().manual_seed(seed)) + shared)


def plain_outputs():
    """Record what the plain INC computes, in the form of the authors' outputs."""
    gallery, positive = units(1500, 0, 0.5).numpy(), np.arange(1500) < 400
    queries = np.stack([units(200, seed, 0.5) for seed in range(1, 5)])
    plain = PlainInc(gallery[positive], gallery[~positive])
    settings = [(5, 0.5, 10, 1), (20, 0.3, 5, 3), (40, 0.7, 30, 5)]
    return {
        **{"gallery": gallery, "positive": positive, "queries": queries},
        **dict(zip(SETTING, map(np.array, zip(*settings, strict=True)), strict=True)),
        "tile_logits": np.array([[plain.tile_logits(q, s[0]) for q in queries] for s in settings]),
        "slide_scores": np.array([[plain.score(q, *s) for q in queries] for s in settings]),
    }


@pytest.mark.parametrize("source", ["plain", pytest.param("authors", marks=needs_shared)])
@pytest.mark.parametrize("setting", range(3))
def test_logits_and_scores_match_the_oracle(source, setting):
    oracle = plain_outputs() if source == "plain" else np.load(SHARED / "oracle/inc.npz")
    vectors, positive = torch.from_numpy(oracle["gallery"]), oracle["positive"].astype(bool)
    k, t, temperature, anchors = (oracle[key][setting].item() for key in SETTING)
    for index, queries in enumerate(torch.from_numpy(oracle["queries"])):
        ours, _ = anchored(
            queries, Gallery(vectors[positive], vectors[~positive], CPU), [k, 60], anchors
        )
        np.testing.assert_allclose(
            ours.logits, oracle["tile_logits"][setting, index], atol=1e-5, rtol=0
        )
        assert float(ours.score(t, temperature)) == pytest.approx(
            oracle["slide_scores"][setting, index], abs=1e-5
        )


@given(
    counts=st.tuples(*[st.sampled_from([1, 2, 7, 60])] * 3),
    k=st.integers(1, 40),
    t=st.sampled_from([-1, 0.3, 0.9, 2]),
)
def test_tiny_galleries_and_one_tile_queries_match_the_plain_version(counts, k, t):
    positives, negatives, queries = (units(count, seed) for seed, count in enumerate(counts))
    (ours,) = anchored(queries, Gallery(positives, negatives, CPU), [k], 1)
    plain = PlainInc(positives.numpy(), negatives.numpy()).score(queries.numpy(), k, t, 10)
    assert float(ours.score(t, 10)) == pytest.approx(plain, abs=1e-5)


def test_of_tied_tiles_the_first_is_the_anchor():
    east, north, up = torch.eye(3)
    (ours,) = anchored(
        torch.stack([-east, east, north, east]),
        Gallery(torch.stack([east, north]), up[None], CPU),
        [1],
        1,
    )
    assert (ours.anchors.tolist(), float(ours.score(0.5, 10))) == ([1], 1)


@pytest.mark.parametrize("side", ["positive", "negative"])
def test_a_gallery_without_a_side_is_refused(side):
    with pytest.raises(UserError, match=f"no {side} tile"):
        Gallery(units(3 * (side != "positive"), 0), units(3 * (side != "negative"), 1), CPU)


def test_flattening_narrows_the_widest_directions_to_the_next():
    torch.manual_seed(0)
    tiles = torch.randn(4000, 8) * torch.tensor([50.0, 9, 1, 1, 1, 1, 1, 1]) + 7
    spreads = UnitSpace.of(tiles, flatten=2)(tiles).std(0)
    assert spreads.max() / spreads.min() < 1.1


def test_the_widest_directions_are_the_principal_components():
    torch.manual_seed(0)
    turn = torch.linalg.qr(torch.randn(300, 300)).Q
    tiles = torch.randn(2000, 300) / torch.arange(1, 301) ** 0.7 @ turn
    spreads, directions = widest(tiles, 17)
    _, expected, axes = np.linalg.svd(tiles.numpy(), full_matrices=False)
    np.testing.assert_allclose(spreads, expected[16::-1], rtol=1e-3)
    assert np.linalg.norm(axes[:17] @ directions.numpy(), axis=0).min() > 0.999
