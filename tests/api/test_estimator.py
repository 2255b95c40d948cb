import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from asc_kedro.api import SlideClassifier, predict
from asc_kedro.cohort.folds import plan_folds
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.fewshot.stage import fit_inc
from asc_kedro.mil.settings import MilSettings
from asc_kedro.mil.stage import fit_mil
from asc_kedro.model.settings import FinalSettings
from asc_kedro.model.stage import fit_final
from asc_kedro.scoring.records import gather
from tests.support import make_cohort, planted_study

LINEAR = {"final": {"methods": ["mean_pool"]}, "device": "cpu"}
QUICK = {"mil": {"epochs": 3, "seeds": 2}, "inc": {"repeats": 1}, "device": "cpu"}


def ragged(slides=24, classes=2, seed=0):
    rng, labels = np.random.default_rng(seed), np.arange(slides) % classes
    bags = [rng.normal(size=(rng.integers(8, 20), 10)) for _ in labels]
    for bag, label in zip(bags, labels, strict=True):
        bag[:4, label] += 5
    return bags, np.array(["a", "b", "c"])[labels]


@parametrize_with_checks(
    [SlideClassifier(final={"methods": ["mean_pool"]}, device="cpu")],
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [2, 3])
def test_it_cross_validates_on_ragged_bags(classes):
    accuracy = cross_val_score(SlideClassifier(**QUICK), *ragged(36, classes), cv=2)
    assert accuracy.min() > 0.85


@pytest.mark.parametrize("reduction", [{}, {"width": 6, "bag_tiles": 8}])
def test_it_is_the_pipelines_final_model_and_its_folder_scores_alike(runtime, tmp_path, reduction):
    planted, _, bags = planted_study(runtime, slides=32, strength=2, operations=())
    targets = [row.target for row in planted.rows.values()]
    folds = plan_folds(make_cohort(targets, split=["train"] * 24 + ["test"] * 8), CohortSettings())
    mil, inc = QUICK["mil"] | reduction, QUICK["inc"] | reduction
    runtime = runtime.model_copy(update={"precision": "auto"})
    parts = gather(
        fit_mil(folds, bags, MilSettings(**mil), runtime),
        fit_inc(folds, bags, IncSettings(**inc), runtime),
    )
    (final,) = fit_final(folds, parts, FinalSettings(), runtime).fits
    arrays = [bag.features() for bag in bags["0"].values()]
    model = SlideClassifier(mil=mil, inc=inc, device="cpu")
    model.fit(
        arrays[:24], np.ravel(targets[:24]), [row.patient for row in planted.rows.values()][:24]
    )
    scores = pickle.loads(pickle.dumps(model)).predict_proba(arrays[24:])[:, 1]
    np.testing.assert_allclose(scores, planted.task.scores(final.logits()[1])[:, 0], atol=1e-4)
    model.save(tmp_path / "model")
    table = predict(tmp_path / "model", {"seen": arrays[0], "new": arrays[24]}, runtime=runtime)
    assert table["score_1"][1] == pytest.approx(scores[0], abs=1e-4)
    assert table["seen_in_training"].tolist() == [True, False]
    assert model.tile_logits(arrays[25]).shape == (len(arrays[25]), 1)


def test_a_patients_slides_stay_together_for_calibration():
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(20), 4)
    bags = rng.normal(size=(20, 1, 40))[patients] + 0.05 * rng.normal(size=(80, 3, 40))
    model = SlideClassifier(final={"methods": ["mean_pool"]})
    assert model.fit(bags, patients % 2).model_.blend.check_auc["mean_pool"] > 0.95
    assert model.fit(bags, patients % 2, groups=patients).model_.blend.check_auc["mean_pool"] < 0.8


@pytest.mark.parametrize(
    ("bag", "cause"),
    [
        (np.ones((3, 9)), "Bag 5 is 9 wide"),
        (np.ones((0, 10)), "Bag 5 cannot be used"),
        (np.full((3, 10), np.nan), "Bag 5 .* NaN"),
        (np.full((3, 10), 1e6), "Bag 5 .* overflow"),
    ],
)
def test_a_bad_bag_is_named(bag, cause):
    bags, labels = ragged()
    with pytest.raises(ValueError, match=cause):
        SlideClassifier().fit([*bags[:5], bag, *bags[6:]], labels)


@pytest.mark.parametrize("is_table", [False, True])
def test_tensors_from_a_network_and_pandas_objects_are_taken_as_arrays(is_table):
    bags, labels = ragged()
    tensors = [torch.tensor(bag, requires_grad=True).bfloat16() for bag in bags]
    tensors = [tensor.mean(0) for tensor in tensors] if is_table else tensors
    arrays, flags = [tensor.float().detach().numpy() for tensor in tensors], labels == "b"
    model = SlideClassifier(**LINEAR).fit(tensors, pd.Series(flags, dtype=object))
    expected = SlideClassifier(**LINEAR).fit(arrays, flags).predict_proba(arrays)
    np.testing.assert_array_equal(model.predict_proba(tensors), expected)


def test_likely_slips_are_refused_with_their_cause():
    (bags, labels), model = ragged(), SlideClassifier(**LINEAR)
    with pytest.raises(ValueError, match=r"y is missing .* slide 23"):
        model.fit(bags, pd.Series([*labels[:-1], None], dtype="string"))
    with pytest.raises(ValueError, match=r"groups is missing .* slide 22"):
        model.fit(bags, labels, groups=[*map(str, range(22)), np.nan, np.nan])
    with pytest.raises(ValueError, match="coordinates in pixels"):
        model.fit(bags, labels, coords=[bag[:, :2] % 1 for bag in bags])
    with pytest.raises(ValueError, match="'cpu', 'cuda'"):
        SlideClassifier(device="cuda:1").fit(bags, labels)
    with pytest.raises(ValueError, match="single bag"):
        model.fit(bags, labels).predict_proba(bags[0])


HOST = """
import logging, os, random, sys, warnings
import numpy as np, torch
from asc_kedro.api import SlideClassifier, predict
from tests.api.test_estimator import ragged

class Net(torch.nn.Linear):
    def forward(self, bag):
        return super().forward(bag).mean(0)

def state():
    seeds = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    kernels = os.environ.get("ONEDNN_PRIMITIVE_CACHE_CAPACITY")
    return seeds, kernels, torch.get_num_threads(), sys.path[:], logging.root.manager.disable

torch.set_num_threads(os.cpu_count() + 1)
before, (bags, labels) = state(), ragged()
SlideClassifier(mil={"epochs": 1, "seeds": 1, "others": [Net]}).fit(bags, labels).save(sys.argv[1])
assert predict(sys.argv[1], bags[0] + 1, trust_code=True)["status"].tolist() == ["ok"]
assert state() == before and not {"kedro", "mlflow"} & set(sys.modules)
"""


def test_the_library_is_quiet_and_leaves_its_host_as_it_was(tmp_path):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("ONEDNN")}
    command = [sys.executable, "-c", HOST, tmp_path / "model"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
