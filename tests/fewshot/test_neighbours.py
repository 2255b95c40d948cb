import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import normalize

from asc_kedro.fewshot import neighbours
from asc_kedro.fewshot.sketch import Sketch
from asc_kedro.runtime.device import Device
from tests.support import needs_gpu

KINDS = {
    "plain": lambda x: x,
    "all alike": lambda x: x + 30,
    "sparse": lambda x: (x - 1).relu(),
    "binary": lambda x: (x > 0).float(),
    "a few wide features": lambda x: x * torch.where(torch.arange(x.shape[1]) < 3, 40, 1),
    "heavy tails": lambda x: x**5,
    "a constant feature": lambda x: x.index_fill(1, torch.tensor(0), 0),
    "equal features": lambda x: x[:, torch.arange(x.shape[1]) % 3],
    "duplicates": lambda x: x[torch.arange(len(x)) % 40],
    "some duplicates": lambda x: torch.cat([x[:1].expand(len(x) // 20, -1), x[len(x) // 20 :]]),
}
SKETCHES = [
    ("cpu", None),
    ("cpu", torch.int8),
    ("cpu", torch.bfloat16),
    pytest.param("cuda", torch.bfloat16, marks=needs_gpu),
]


def vectors(count, width, seed, kind="plain"):
    noise = torch.randn(count, width, generator=torch.Generator().manual_seed(seed))
    return normalize(KINDS[kind](noise))


def assert_exact(queries, keys, k, name, dtype):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neighbours, "CPU_BLOCK", (200_000, 5000))
        patch.setattr(neighbours, "SMALL_PRODUCT", 0)
        patch.setattr(neighbours, "sketch_dtype", lambda device: dtype)
        found = neighbours.Index(keys.to(name), Device(name)).nearest(queries.to(name), k)
    values, indices = (each.cpu().numpy() for each in found)
    truth = queries.double().numpy() @ keys.double().numpy().T
    np.testing.assert_allclose(values, -np.sort(-truth)[:, :k], atol=1e-5)
    np.testing.assert_allclose(values, np.take_along_axis(truth, indices, 1), atol=1e-5)
    assert all(len(set(row)) == len(row) for row in indices)


@pytest.mark.parametrize(("name", "dtype"), SKETCHES)
@pytest.mark.parametrize("kind", KINDS)
def test_the_search_in_blocks_is_exact(name, dtype, kind):
    keys = vectors(9003, 192, 0, kind)
    queries = torch.cat([vectors(100, 192, 1, kind), keys[:2], -keys[:2], torch.zeros(1, 192)])
    assert_exact(queries, keys, 20, name, dtype)


def test_equal_features_do_not_round_alike():
    keys, queries = (vectors(count, 384, count, "equal features") for count in (4900, 400))
    assert_exact(queries, keys, 5, "cpu", torch.int8)


@given(
    tiles=st.sampled_from([1, 2, 50]),
    count=st.integers(1, 700),
    width=st.sampled_from([1, 3, 17, 64]),
    k=st.sampled_from([1, 2, 9, 800]),
)
def test_any_shape_is_searched_exactly(tiles, count, width, k):
    assert_exact(vectors(tiles, width, 1), vectors(count, width, 0), k, "cpu", torch.int8)


def test_a_sketch_rules_out_all_but_a_few_keys():
    sketch = Sketch(vectors(4001, 128, 0, "all alike") * 100, torch.int8, 32)
    scores, doubt = sketch.scores(vectors(50, 128, 1))
    floor = sketch.lowered(scores.topk(20).values[:, -1], doubt)
    assert 20 < (scores >= floor[:, None]).sum(1).float().mean() < 40
