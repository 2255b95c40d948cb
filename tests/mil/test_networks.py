import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch.testing import assert_close

from asc_kedro.api import SlideClassifier, predict
from asc_kedro.bags.interpolation import Augmentation
from asc_kedro.mil.autograd import train_networks
from asc_kedro.mil.settings import MilSettings, Training
from asc_kedro.mil.stage import fit_mil
from asc_kedro.mil.trainer import train
from asc_kedro.runtime.errors import UserError
from tests.api.test_estimator import ragged
from tests.mil.test_trainer import EXACT, examples
from tests.support import kedro, new_project, planted_study, write_h5, write_table

MANUAL = Path(__file__).parents[2] / "docs" / "python.md"


def example(file):
    """Take a file's text from the manual, where its first line names it."""
    return re.search(rf"```python\n(# {file}\n.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Write a module into the current folder."""

    def write(text):
        sys.modules.pop("mine", None)
        (tmp_path / "mine.py").write_text(text)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield write
    sys.modules.pop("mine", None)


class MeanOfTiles(torch.nn.Linear):
    def reset_parameters(self):
        for weight in self.parameters():
            torch.nn.init.zeros_(weight)

    def forward(self, bag):
        return super().forward(bag).mean(0)


def test_autograd_trains_as_the_written_backward_pass_does():
    bounds, training = (
        Augmentation(np.array([[1, 0.6]]), drift=0.5),
        Training(model="mean", start="zero"),
    )
    (written,) = train(examples(), bounds, (3,), training, EXACT)
    (network,) = train_networks(MeanOfTiles, examples(), bounds, (3,), training, EXACT)
    assert_close(network.module.weight.T, written["tile.weight"][0], atol=2e-5, rtol=0)


def test_the_manuals_network_is_searched_reported_and_saved(tmp_path):
    rows, (bags, labels) = [("path", "label", "split")], ragged(36)
    for number, bag in enumerate(bags):
        write_h5(tmp_path / f"{number}.h5", {"features": bag, "views/Hue": bag + 1}, {})
        rows.append((f"{number}.h5", labels[number], "train" if number < 24 else "test"))
    project = new_project(tmp_path / "p", "--table", write_table(tmp_path / "slides.csv", rows))
    (project / "my_module.py").write_text(example("my_module.py"))
    params = (
        "study=s,mil.model=my_module.MyNet,mil.others=[],mil.seeds=2,mil.epochs=8,search.trials=2"
    )
    kedro(project, "--params", f"{params},final.methods=[MyNet,MyNet+search]")
    study = project / "data/08_reporting/s"
    aucs = pd.read_csv(study / "metrics.csv").query("split == 'test' and metric == 'auc'")
    assert aucs.groupby("method")["value"].min()[["MyNet", "MyNet+search", "final"]].min() > 0.8
    assert "MyNet" in (study / "report.html").read_text("utf-8")
    with pytest.raises(UserError, match=r"needs the class my_module\.MyNet.*trust_code"):
        predict(study / "model", bags[30])
    assert "my_module" not in sys.modules


def test_a_method_is_added_by_one_file(module):
    module(example("my_method.py"))
    model = SlideClassifier(mil={"others": ["mine.Centroids"]}, final={"methods": ["Centroids"]})
    model.fit(*ragged()).save("model")
    bags, labels = ragged(seed=1)
    assert (predict("model", bags, trust_code=True)["predicted"] == labels).mean() > 0.8


NETWORK = """
import torch

class Net(torch.nn.Linear):
    def forward(self, bag, coords, target=None):
        tiles = super().forward(bag)
        return {}
"""


def test_an_edited_network_is_fitted_again(module, runtime):
    study, digests = planted_study(runtime, slides=16, operations=())[1:], set()
    for pooling in ("mean", "amax"):
        module(NETWORK.format(f"tiles.{pooling}(0), tiles"))
        fits = fit_mil(*study, MilSettings(epochs=1, seeds=1, others=["mine.Net"]), runtime).fits
        digests.add(fits[-1].scores.digest)
    assert len(digests) == 2


def test_a_network_gets_its_tiles_coordinates_and_its_own_loss_counts(module):
    loss = "(self.bias - 9).square().sum() if target is not None else None"
    module(NETWORK.format(f"dict(logits=tiles[coords[:, 0] < 4].mean(0), loss={loss})"))
    bags, labels = ragged()
    coords = [np.stack([np.arange(len(bag))] * 2, 1) for bag in bags]
    mil = {"others": ["mine.Net"], "seeds": 1, "learning_rate": 0.1}
    model = SlideClassifier(mil=mil, final={"methods": ["Net"]})
    ensemble = model.fit(bags, labels, coords=coords).model_.ensemble
    assert ensemble.predictor(ensemble.parts[0]).network.module.bias.item() > 7
    assert (model.predict(bags, coords) == labels).all()


@pytest.mark.parametrize(
    ("kind", "returned", "cause"),
    [
        ("absent.Net", "", "there is no module absent"),
        ("mine.Other", "tiles", "has no class Other"),
        ("mine.Net", "tiles", r"Net.forward must return logits of shape \(1,\)"),
        ("mine.Net", "tiles.mean(0) / 0", "not numbers"),
        ("pathlib.Path", "", "neither a torch.nn.Module nor a Method"),
        ("mine.inc", "", "two methods would be called inc"),
        ("clam", "", "none of dsmil"),
    ],
)
def test_a_network_that_cannot_serve_is_explained(module, kind, returned, cause):
    module(NETWORK.format(returned))
    with pytest.raises(ValueError, match=cause):
        SlideClassifier(mil={"epochs": 1, "seeds": 1, "others": [kind]}).fit(*ragged())


@pytest.mark.parametrize("kind", ["clam_sb", "transmil"])
def test_torchmils_networks_are_one_parameter_away(kind, tmp_path):
    pytest.importorskip("torchmil")
    mil = {"others": [kind], "seeds": 1, "epochs": 1}
    model = SlideClassifier(mil=mil, final={"methods": [kind]}).fit(*ragged(6))
    model.save(tmp_path)
    bags, _ = ragged(2, seed=1)
    assert predict(tmp_path, bags)["score_b"].tolist() == pytest.approx(
        model.predict_proba(bags)[:, 1], abs=1e-4
    )
