import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.testing import assert_close

from asc_kedro.mil.dsmil import DSMIL
from asc_kedro.mil.layers import layers_of
from asc_kedro.mil.poolings import POOLINGS
from asc_kedro.mil.population import Population
from asc_kedro.runtime.device import Device
from asc_kedro.tasks import Multilabel
from benchmarks.baselines.dsmil import PlainDsmil, step
from tests.support import SHARED, needs_shared

NO_PADDING = torch.zeros(50, 1, dtype=torch.float64)


def plain_outputs():
    """Record what the plain DSMIL computes, in the form of the authors' outputs."""
    torch.manual_seed(0)
    model, bags = PlainDsmil(24, 3).double(), torch.randn(3, 50, 24, dtype=torch.float64)
    arrays = {key.replace(".", "_"): weight.clone() for key, weight in model.state_dict().items()}
    arrays |= {"bags": bags, "labels": torch.eye(3, dtype=torch.float64), "losses": []}
    with torch.no_grad():
        arrays["tile_logits"], arrays["bag_logits"] = model.tile(bags), [model(b)[0] for b in bags]
        arrays["attention"] = [model.attend(bag)[0] for bag in bags]
    optimiser = torch.optim.Adam(model.parameters(), 1e-3, (0.5, 0.9), weight_decay=5e-3)
    for bag, target in [*zip(bags, arrays["labels"], strict=True)] * 10:
        arrays["losses"].append(step(model, optimiser, (bag, bag), 0, target))
    return arrays


@pytest.fixture(params=["plain", pytest.param("authors", marks=needs_shared)])
def oracle(request):
    if request.param == "plain":
        arrays = plain_outputs()
    else:
        recorded = np.load(SHARED / "oracle/dsmil.npz")
        arrays = {key: torch.from_numpy(value) for key, value in recorded.items()}
    weights = {}
    for layer in ("tile", "query1", "query2", "bag"):
        weights[f"{layer}.weight"] = arrays[f"{layer}_weight"].T[None]
        weights[f"{layer}.bias"] = arrays[f"{layer}_bias"][None, None]
    return arrays, weights


def test_the_forward_pass_matches_the_oracle(oracle):
    arrays, weights = oracle
    for index, bag in enumerate(arrays["bags"]):
        logits, _ = DSMIL.forward(layers_of(weights), bag[None], NO_PADDING)
        assert_close(logits.tiles[0], arrays["tile_logits"][index])
        assert_close(logits.attention[0], arrays["attention"][index])
        assert_close(logits.slide[0, 0], arrays["bag_logits"][index])


def test_thirty_steps_match_the_oracle(oracle):
    arrays, weights = oracle
    population = Population(
        DSMIL, Multilabel(classes=("a", "b", "c")), weights, 2, 5e-3, Device("cpu", torch.float64)
    )
    for number, expected in enumerate(arrays["losses"]):
        bag, target = arrays["bags"][number % 3], arrays["labels"][number % 3]
        logits, _ = DSMIL.forward(layers_of(population.weights), bag.expand(2, -1, -1), NO_PADDING)
        assert_close(
            cross_entropy(logits.slide[1], target.expand(2, -1)), expected, atol=1e-7, rtol=0
        )
        population.step(
            bag,
            bag + 1,
            NO_PADDING,
            torch.tensor([1e-3, 0.7, 0, *target, 1, 1, 1], dtype=torch.float64),
        )


@pytest.mark.parametrize("name", POOLINGS)
@pytest.mark.parametrize(
    ("members", "tiles", "outputs"), [(1, 1, 1), (3, 9, 1), (2, 2, 4), (2, 17, 3)]
)
def test_the_written_backward_pass_on_a_padded_bag_matches_autograd(name, members, tiles, outputs):
    torch.manual_seed(0)
    pooling, bag = POOLINGS[name], torch.randn(members, tiles, 6, dtype=torch.float64)
    weights = {
        key: (0.3 * torch.randn(members, *start.shape[1:], dtype=torch.float64)).requires_grad_()
        for key, start in pooling.start(6, outputs, seed=0).items()
    }
    gradients = {key: torch.full_like(weight, torch.nan) for key, weight in weights.items()}
    padding = torch.tensor([0] * tiles + [-torch.inf] * 3, dtype=torch.float64)[:, None]
    plain, _ = pooling.forward(layers_of(weights), bag, padding[:tiles])
    d_slide = torch.randn_like(plain.slide)
    expected = torch.autograd.grad(plain.slide, list(weights.values()), d_slide)
    with torch.no_grad():
        padded = torch.cat([bag, 9 * torch.randn(members, 3, 6)], 1)
        logits, backward = pooling.forward(layers_of(weights, gradients), padded, padding)
        backward(d_slide)
    assert_close(logits.slide, plain.slide)
    assert_close(list(gradients.values()), list(expected))
