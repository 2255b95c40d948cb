"""The space, MIL, the search and INC on a GPU, against the CPU in fp32."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from asc_kedro.bags.interpolation import Augmentation
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.fewshot.sketch import Sketch
from asc_kedro.fewshot.stage import fit_inc
from asc_kedro.methods.probe import Probe
from asc_kedro.mil.examples import Examples
from asc_kedro.mil.method import Mil
from asc_kedro.mil.poolings import POOLINGS
from asc_kedro.mil.settings import MilSettings, Training
from asc_kedro.mil.stage import fit_mil
from asc_kedro.mil.trainer import train
from asc_kedro.runtime.device import Device
from asc_kedro.search.loop import validation_loss
from asc_kedro.search.settings import SearchSettings
from asc_kedro.space.fold_bags import FoldBags
from asc_kedro.space.mining import fit_scorers
from asc_kedro.space.places import Places
from asc_kedro.space.projection import Projection
from asc_kedro.space.stage import learn_spaces
from asc_kedro.space.stain import Stain
from asc_kedro.space.views import ViewMap
from asc_kedro.stats.metrics import auc
from tests.methods import test_probe
from tests.support import needs_gpu, planted_study, store_bag

pytestmark = needs_gpu

MIL = MilSettings(seeds=2, width=16, bag_tiles=64, others=("abmil", "max"))
INC = IncSettings(repeats=1, width=16, bag_tiles=64, clusters=32)


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(len(shape)))


def on_both(compute, *tensors):
    return compute(*(tensor.cuda() for tensor in tensors)).cpu(), compute(*tensors)


@pytest.fixture
def needles(runtime):
    """A fold of bags with lesions of 1%, in which only five tiles have true views."""
    cohort, folds, bags = planted_study(runtime)
    rng = np.random.default_rng(0)
    for name, row in cohort.rows.items():
        views = rng.normal(size=(rng.integers(900, 1100), 48)) + rng.normal(0, 0.1, (3, 1, 48))
        views[:, 500:510, :3] += 6 * row.target[0]
        sample = store_bag(runtime, views[:, :5], bags.operations, rows=np.arange(5)).entry
        bags["0"][name] = store_bag(runtime, views[:1]).with_sample(sample, bags.operations)
    truth = np.array([cohort.rows[slide].target[0] for slide in folds.folds[0].test]) > 0
    return folds, bags, truth


def test_the_projection_is_the_cpus_but_for_its_signs():
    tiles = noise(900, 40) / torch.arange(1, 41) @ noise(1, 40, 40)[0] + 5
    ours, theirs = on_both(lambda tiles: Projection.fit(tiles, 4)(tiles).abs().float(), tiles)
    assert_close(ours, theirs, atol=0.01, rtol=0)


def test_the_view_map_predicts_as_on_the_cpu():
    def predicted(tiles, views, slides):
        return ViewMap.fit(tiles, views, slides)(tiles, 1)

    tiles = noise(400, 24)
    views = tiles @ noise(2, 24, 24) + noise(2, 400, 24)
    assert_close(*on_both(predicted, tiles, views, torch.arange(400)), atol=0.01, rtol=0)


def test_stain_is_damped_as_on_the_cpu():
    tiles = noise(400, 96)
    views = tiles + 0.01 * noise(3, 400, 96) + noise(3, 1, 96)
    damped = on_both(lambda tiles, views: Stain.fit(tiles, views)(tiles), tiles, views)
    assert_close(*damped, atol=0.02, rtol=0)


def test_scores_draw_on_their_neighbours_as_on_the_cpu():
    places = Places(256 * np.argwhere(np.ones((20, 20))), context=0.5)
    assert_close(*on_both(places.smooth, noise(400, 2)))


@pytest.mark.parametrize("annotated", [1, 20])
def test_the_probe_is_the_cpus(monkeypatch, annotated):
    data, (probe, _) = test_probe.fitted(monkeypatch, annotated, test_probe.LESION)
    on_gpu = FoldBags(data.fold, data.bags, Device("cuda"))
    (ours,) = Probe("probe", MIL).fit_on(on_gpu, data.fold.train, (0,))
    assert_close(vars(ours), vars(probe), atol=0.01, rtol=0, check_device=False)


def test_the_scorer_that_chooses_tiles_is_the_cpus():
    bags, targets = noise(12, 500, 16), np.arange(12.0)[:, None] % 2
    bags[1::2, :8, :3] += 5
    ours, theirs = on_both(lambda bags: fit_scorers(bags.__getitem__, targets), bags)
    assert torch.cosine_similarity(ours, theirs) > 0.99


@pytest.mark.parametrize("model", POOLINGS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize(("rows", "seeds"), [(3, (0,)), (1, (0, 1, 2))], ids=["bounds", "seeds"])
def test_a_replayed_graph_takes_the_steps_that_it_captured(monkeypatch, model, dtype, rows, seeds):
    def trained():
        bags = [noise(3, size, 16).cuda() + size / 50 for size in (1, 9, 9, 33, 69)]
        examples = Examples.of(bags, np.float32([[1], [0], [0], [1], [0]]))
        bounds = Augmentation(np.random.default_rng(0).random((rows, 2)), drift=0.5)
        return train(
            examples, bounds, seeds, Training(model=model, epochs=4), Device("cuda", dtype)
        )

    replayed = trained()
    monkeypatch.setattr("asc_kedro.mil.trainer.GraphedStep", lambda step, largest: step)
    assert_close(replayed, trained(), atol=2e-4, rtol=0)


def test_small_lesions_are_learned_and_a_second_run_gives_the_same_models(
    needles, on_gpu, tmp_path
):
    def fitted(runtime):
        return fit_mil(folds, bags, MIL, runtime).fits + fit_inc(folds, bags, INC, runtime).fits

    folds, bags, truth = needles
    again = on_gpu.model_copy(update={"store": tmp_path / "other"})
    for fit, repeated in zip(fitted(on_gpu), fitted(again), strict=True):
        assert fit.model.digest == repeated.model.digest, fit.method
        if fit.method in ("dsmil", "dsmil+interpolate", "abmil", "max", "inc"):
            assert auc(truth, fit.logits()[1].mean((1, 2))) > 0.95, fit.method


def test_trials_get_about_the_cpus_losses(needles, runtime, on_gpu):
    folds, bags, _ = needles
    (stored,), network = (
        learn_spaces(folds.folds, bags, MIL, runtime),
        Mil("dsmil", MilSettings(epochs=3)),
    )

    def losses(runtime):
        data = replace(stored, runtime=runtime).data
        return validation_loss(data, network, SearchSettings(), np.eye(2))

    np.testing.assert_allclose(losses(on_gpu), losses(runtime), rtol=0.1)


@pytest.mark.parametrize(("tiles", "count"), [(1, 704), (16, 4096), (100, 704)])
def test_a_sketchs_scores_are_rounded_once_however_wide_the_features(tiles, count):
    keys, queries = noise(count, 4096).cuda(), noise(1, tiles, 4096)[0].cuda()
    ours, exact = (
        Sketch(keys, dtype, 32).scores(queries)[0] for dtype in (torch.bfloat16, torch.float32)
    )
    assert torch.equal(ours, exact.bfloat16())
