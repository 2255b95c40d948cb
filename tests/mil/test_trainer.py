import numpy as np
import pytest
import torch
from torch.testing import assert_close

from asc_kedro.bags.interpolation import Augmentation, draw_magnitudes
from asc_kedro.mil.dsmil import DSMIL
from asc_kedro.mil.examples import Examples
from asc_kedro.mil.settings import Training
from asc_kedro.mil.trainer import plan, train
from asc_kedro.runtime.device import Device
from benchmarks.baselines.dsmil import PlainDsmil, step
from tests.support import needs_gpu

EXACT = Device("cpu", torch.float32)
WEAK, STRONG = [0.1, 0.0], [1.0, 0.6]
TRAINING = Training(epochs=4)


def examples(device="cpu"):
    generator, sizes = torch.Generator().manual_seed(0), [1, 9, 9, 33, 69]
    bags = [torch.randn(3, size, 16, generator=generator).half().to(device) for size in sizes]
    return Examples.of(bags, np.float32([[1], [0], [0], [1], [0]]))


def within(*bounds, drift=0):
    return Augmentation(np.array(bounds), drift=drift)


@pytest.mark.parametrize("drift", [0, 0.5])
def test_a_member_trains_as_it_would_alone(drift):
    together = train(examples(), within(WEAK, STRONG, drift=drift), (3,), TRAINING, EXACT)
    (alone,) = train(examples(), within(STRONG, drift=drift), (3,), TRAINING, EXACT)
    assert_close(together[1], alone, atol=2e-5, rtol=0)
    assert (together[0]["query1.weight"] - alone["query1.weight"]).abs().max() > 5e-4


@pytest.mark.parametrize("drift", [0, 0.5])
def test_training_matches_a_plain_loop(drift):
    data, training = examples(), Training(epochs=4, start="orthogonal")
    (ours,) = train(data, within(STRONG, drift=drift), (3,), training, EXACT)

    def as_plain(weights):
        return {key: w[0].T if key.endswith("weight") else w[0, 0] for key, w in weights.items()}

    model = PlainDsmil(16, 1)
    model.load_state_dict(as_plain(DSMIL.start(16, 1, seed=3, orthogonal=True)))
    optimiser = torch.optim.Adam(model.parameters(), 1e-3, (0.5, 0.9), weight_decay=1e-3)
    cosine = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 20)
    schedule = plan(5, within(STRONG, drift=drift), 3, training)
    drifts = schedule.drifts[:, 0] if drift else np.zeros((20, 2))
    assert np.abs(drifts).max(0) == pytest.approx(drift * np.array(STRONG), abs=0.1)
    for slide, view, (magnitude,), amounts in zip(
        schedule.slides, schedule.views, schedule.magnitudes, drifts, strict=True
    ):
        target, own = (
            torch.tensor(data.targets[slide]),
            [data.view(slide, v)[: data.sizes[slide]].float() for v in range(3)],
        )
        moved = sum(
            float(a) * (each - own[0]).mean(0) for a, each in zip(amounts, own[1:], strict=True)
        )
        views = (own[0] + moved, own[view] + moved)
        weight = torch.tensor([5 / 4 if target else 5 / 6])
        step(model, optimiser, views, magnitude, target, weight)
        cosine.step()
    assert_close(as_plain(ours), dict(model.state_dict()), atol=2e-5, rtol=0)


@pytest.mark.parametrize("drift", [0, 0.5])
def test_a_seed_trains_in_lockstep_as_it_would_alone(drift):
    together = train(examples(), within(STRONG, drift=drift), (3, 4), TRAINING, EXACT)
    (alone,) = train(examples(), within(STRONG, drift=drift), (4,), TRAINING, EXACT)
    assert_close(together[1], alone, atol=5e-5, rtol=0)


def test_seeds_differ():
    first, second = (
        train(examples(), within(WEAK), (seed,), TRAINING, EXACT)[0] for seed in (0, 1)
    )
    assert not torch.allclose(first["query1.weight"], second["query1.weight"], atol=0.01)


def test_draws_are_uniform_over_views_and_within_bounds():
    views, magnitudes = draw_magnitudes(np.array([WEAK, STRONG]), 30_000, np.random.default_rng(0))
    assert np.bincount(views) / 30_000 == pytest.approx([1 / 3] * 3, abs=0.01)
    for view, bounds in enumerate([[0, 0], [0.1, 1], [0, 0.6]]):
        assert magnitudes[views == view].max(0) == pytest.approx(bounds, abs=0.001)
        assert 2 * magnitudes[views == view].mean(0) == pytest.approx(bounds, abs=0.02)


@needs_gpu
def test_replayed_graphs_train_as_the_cpu_does():
    bounds = within(WEAK, STRONG, drift=0.5)
    on_gpu = train(examples("cuda"), bounds, (3,), TRAINING, Device("cuda", torch.float32))
    assert_close(
        on_gpu,
        train(examples(), bounds, (3,), TRAINING, EXACT),
        atol=2e-4,
        rtol=0,
        check_device=False,
    )


def test_the_product_for_long_bags_trains_alike(monkeypatch):
    usual = train(examples(), within(STRONG), (3,), TRAINING, EXACT)
    monkeypatch.setattr("asc_kedro.mil.layers.LONG", 2)
    assert_close(train(examples(), within(STRONG), (3,), TRAINING, EXACT), usual, atol=2e-5, rtol=0)


@pytest.mark.parametrize(
    ("slides", "epochs", "visits"),
    [(3, None, 20), (50, None, 20), (80, None, 13), (900, None, 10), (900, 30, 30)],
)
def test_larger_cohorts_get_fewer_epochs_unless_they_are_given(slides, epochs, visits):
    schedule = plan(slides, within(WEAK), 0, Training(epochs=epochs))
    assert np.bincount(schedule.slides).tolist() == [visits] * slides
