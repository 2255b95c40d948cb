"""Every task, a user's network and the estimator on a GPU, against the CPU."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from asc_kedro.api import SlideClassifier, predict
from asc_kedro.bags.interpolation import Augmentation
from asc_kedro.mil.autograd import train_networks
from asc_kedro.mil.settings import Training
from asc_kedro.mil.trainer import train
from asc_kedro.runtime.device import Device
from asc_kedro.tasks import Multiclass, Ordinal, Regression, Survival
from tests.api.test_estimator import ragged
from tests.mil.test_trainer import examples
from tests.support import needs_gpu

pytestmark = needs_gpu

BOUNDS = Augmentation(np.array([[1, 0.6]]), drift=0.5)
TARGETS = {
    Survival(horizon=1): [[1, 1], [4, 0], [3, 1], [0.5, 1], [9, 0]],
    Regression(): [[40], [55], [61], [38], [90]],
    Ordinal(classes=("a", "b", "c")): [[0], [2], [1], [0], [2]],
    Multiclass(classes=("a", "b", "c")): np.eye(3)[[0, 2, 1, 0, 2]],
}


class Attention(torch.nn.Module):
    """A network as a user would write it, with tile scores and a loss of its own."""

    def __init__(self, width, outputs):
        super().__init__()
        self.score = torch.nn.Linear(width, 1, bias=False)
        self.classify = torch.nn.Linear(width, outputs)

    def forward(self, bag):
        scores = self.score(bag)
        logits = self.classify(scores.softmax(0).T @ bag)
        return {"logits": logits, "tile_scores": scores, "loss": 1e-3 * scores.square().mean()}


@pytest.mark.parametrize("task", TARGETS, ids=lambda task: task.kind)
def test_a_replayed_graph_learns_each_task_as_the_cpu_does(task):
    def trained(device):
        slides = replace(examples(device), task=task, targets=np.array(TARGETS[task], float))
        return train(slides, BOUNDS, (3, 4), Training(epochs=4), Device(device))

    assert_close(trained("cuda"), trained("cpu"), atol=2e-4, rtol=0, check_device=False)


def test_a_users_network_trains_as_on_the_cpu_and_leaves_the_callers_seed():
    def trained(device):
        (network,) = train_networks(
            Attention, examples(device), BOUNDS, (3,), Training(epochs=4), Device(device)
        )
        return network.module.state_dict()

    seed = torch.cuda.get_rng_state()
    assert_close(trained("cuda"), trained("cpu"), atol=2e-4, rtol=0, check_device=False)
    assert torch.equal(torch.cuda.get_rng_state(), seed)


@pytest.mark.parametrize("classes", [2, 3])
def test_an_estimator_fitted_on_a_gpu_scores_alike_on_a_cpu(classes, runtime, tmp_path):
    (bags, labels), (new, truth) = ragged(36, classes), ragged(18, classes, seed=1)
    mil = {"others": ["abmil", Attention], "width": 6, "bag_tiles": 12}
    model = SlideClassifier(mil=mil, device="cuda").fit(bags, labels)
    assert model.score(new, truth) > 0.85
    assert np.isfinite(model.tile_logits(new[0])).all()
    model.save(tmp_path / "model")
    named = {f"new{number}": bag for number, bag in enumerate(new)}
    table = predict(tmp_path / "model", named, runtime=runtime, trust_code=True)
    np.testing.assert_allclose(table["score_b"], model.predict_proba(new)[:, 1], atol=0.05)
