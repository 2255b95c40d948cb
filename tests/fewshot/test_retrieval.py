import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import normalize
from torch.testing import assert_close

from asc_kedro.fewshot import neighbours
from asc_kedro.fewshot.classifier import anchored
from asc_kedro.fewshot.retrieval import Gallery
from asc_kedro.fewshot.space import Space
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.errors import UserError
from benchmarks.baselines.inc import PlainInc
from tests.support import SHARED, needs_gpu, needs_shared

CPU = Device()


def units(count, seed, shared=0.0):
    return normalize(torch.randn(count, 16, generator=torch.Generator().manual_seed(seed)) + shared)


@needs_shared
@pytest.mark.parametrize("setting", range(3))
def test_logits_and_scores_match_the_authors(setting):
    oracle = np.load(SHARED / "oracle/inc.npz")
    vectors, positive = torch.from_numpy(oracle["gallery"]), oracle["positive"].astype(bool)
    k, t, temperature, anchors = (
        oracle[key][setting].item() for key in ("k", "threshold", "temperature", "anchors")
    )
    for index, queries in enumerate(torch.from_numpy(oracle["queries"])):
        ours, _ = anchored(
            queries, Gallery(vectors[positive], vectors[~positive]), [k, 60], anchors, CPU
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
    (ours,) = anchored(queries, Gallery(positives, negatives), [k], 1, CPU)
    plain = PlainInc(positives.numpy(), negatives.numpy()).score(queries.numpy(), k, t, 10)
    assert float(ours.score(t, 10)) == pytest.approx(plain, abs=1e-5)


def test_of_tied_tiles_the_first_is_the_anchor():
    east, north, up = torch.eye(3)
    (ours,) = anchored(
        torch.stack([-east, east, north, east]),
        Gallery(torch.stack([east, north]), up[None]),
        [1],
        1,
        CPU,
    )
    assert (ours.anchors.tolist(), float(ours.score(0.5, 10))) == ([1], 1)


@pytest.mark.parametrize("side", ["positive", "negative"])
def test_a_gallery_without_a_side_is_refused(side):
    with pytest.raises(UserError, match=f"no {side} tile"):
        Gallery(units(3 * (side != "positive"), 0), units(3 * (side != "negative"), 1))


@pytest.mark.parametrize("name", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("shared", [0, 30])
def test_the_search_in_blocks_is_exact_even_among_near_duplicates(monkeypatch, name, dtype, shared):
    monkeypatch.setattr(neighbours, "CPU_BLOCK", (64, 10_000))
    keys = torch.cat([units(25_003, 0, shared), units(1, 1).expand(100, -1)])
    queries = units(150, 1, shared)
    queries[0] = keys[-1]
    values, indices = (
        each.cpu()
        for each in neighbours.nearest(queries.to(name), keys.to(name), 20, Device(name, dtype))
    )
    assert_close(values, (queries @ keys.T).topk(20).values, atol=1e-6, rtol=0)
    assert_close(values, (keys[indices] * queries[:, None]).sum(2), atol=1e-6, rtol=0)


def test_flattening_narrows_the_widest_directions_to_the_next():
    torch.manual_seed(0)
    tiles = torch.randn(4000, 8) * torch.tensor([50.0, 9, 1, 1, 1, 1, 1, 1]) + 7
    spreads = Space.of(tiles, flatten=2)(tiles).std(0)
    assert spreads.max() / spreads.min() < 1.1
