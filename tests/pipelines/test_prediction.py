"""A finished study's model and report, for a cohort whose ids and classes hold markup."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import shapely
import torch
from PIL import Image

from asc_kedro.api import predict
from asc_kedro.model.model import Model
from asc_kedro.report.comparison import comparison
from asc_kedro.report.tables import read_csv
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.runner import Runtime, stop_workers
from asc_kedro.viewer.results import Results
from tests.support import TINY_STUDY, command, kedro, new_project, write_h5

HOSTILE_ID, HOSTILE_CLASS = '=1+1/../<img src=x onerror="document.title=1">', "<b>$tum_our$</b>"
PARAMS = f"{TINY_STUDY},study=s,search.trials=2,annotations.lesion=[Tumor]"


@pytest.fixture(scope="module")
def study(demo_table, tmp_path_factory):
    """The table and the reporting folder, moved out of a project that is then deleted."""
    folder = tmp_path_factory.mktemp("study")
    slides = pd.read_csv(
        table := shutil.copytree(demo_table.parent, folder / "cohort") / demo_table.name
    )
    slides["slide_id"], slides["label"] = (
        HOSTILE_ID + slides["slide_id"],
        slides["label"].replace("tumor", HOSTILE_CLASS),
    )
    slides.to_csv(table, index=False)
    project = new_project(folder / "project", "--table", table)
    kedro(
        project,
        "--pipelines=__default__,ablation,budget",
        "--params",
        f"{PARAMS},budget.slides=[4,8],budget.draws=1",
    )
    reporting = shutil.move(project / "data/08_reporting/s", folder / "s")
    shutil.rmtree(project)
    return table, reporting


def test_a_moved_model_reproduces_the_test_scores_and_metrics(study, tmp_path):
    table, reporting = study
    printed = kedro(
        new_project(tmp_path),
        "--pipeline=prediction",
        "--params",
        f"predict.model={reporting / 'model'},predict.slides={table}",
    )
    output, column = tmp_path / "data/08_reporting/demo/prediction", f"score_{HOSTILE_CLASS}"
    new = (
        pd.read_csv(output / "predictions.csv").set_index("slide_id").query("not seen_in_training")
    )
    old = (
        pd.read_csv(reporting / "predictions.csv")
        .query("method == 'final' and split == 'test'")
        .set_index("slide_id")
    )
    pd.testing.assert_series_equal(new[column], old[column], atol=1e-3)
    assert list(new["predicted"]) == list(old["predicted"]) and new.index.str.startswith("'=").all()
    for name in ("intervals.csv", "classes.csv", "patients.csv"):
        external, internal = (pd.read_csv(folder / name) for folder in (output, reporting))
        keys = list(external.select_dtypes(exclude=["float", "bool"]))
        both = external.merge(internal, on=keys)
        assert len(both) == (len(old) if name == "patients.csv" else len(external))
        figure = column if name == "patients.csv" else "value"
        assert np.allclose(both[f"{figure}_x"], both[f"{figure}_y"], atol=0.01, rtol=0.01)
    paired = read_csv(comparison([reporting, output], ["final"])[0]["differences.csv"]).iloc[0]
    assert abs(paired["value"]) < 0.01 and paired["shared"] == len(old)
    aucs = pd.read_csv(output / "intervals.csv").query("metric == 'auc'").set_index("method")
    assert {"final", "dsmil"} <= set(aucs.index) and "External validation" in printed
    assert f"final {aucs['value']['final'].iloc[0]:.3f}" in " ".join(printed.split())
    assert len(list(output.glob("*.png"))) == len(list(output.glob("*.geojson"))) == 20


def test_from_python_a_folder_gives_heatmaps_and_flags_a_strange_slide(study, tmp_path):
    table, reporting = study
    (folder := tmp_path / "new").mkdir()
    shutil.copy(table.with_name("synthetic_003.tif"), folder / "usual.tif")
    grain = np.random.default_rng(0).integers(60, size=(50, 50, 1)).repeat(4, 0).repeat(4, 1)
    Image.fromarray((grain + np.array([190, 110, 0])).astype(np.uint8)).save(folder / "strange.tif")
    (folder / "broken.svs").write_bytes(b"nothing")
    scores = predict(reporting / "model", folder, tmp_path / "out", mpp=1).set_index("slide_id")
    assert scores["status"].to_dict() == {"broken": "failed", "strange": "ok", "usual": "ok"}
    assert (scores.loc["strange", "unfamiliar"], scores.loc["usual", "unfamiliar"]) == (True, False)
    features = json.loads((tmp_path / "out/strange.geojson").read_text())["features"]
    assert shapely.union_all(
        [shapely.geometry.shape(each["geometry"]) for each in features]
    ).equals(shapely.box(0, 0, 192, 192))
    with pytest.raises(UserError, match="not an earlier result"):
        predict(reporting / "model", folder / "usual.tif", (folder / "usual.png").touch() or folder)


@pytest.mark.parametrize(
    ("width", "attributes"), [(32, {}), (64, {}), (64, {"features": {"encoder": "uni"}})]
)
def test_features_from_another_encoder_are_refused(study, tmp_path, width, attributes):
    path = write_h5(
        tmp_path / "a.h5",
        {"features": np.random.default_rng(0).normal(size=(9, width))},
        attributes,
    )
    assert "another encoder" in predict(study[1] / "model", path)["reason"].item()


def test_workers_and_a_model_too_large_to_hold_give_the_same_scores(study, tmp_path, monkeypatch):
    table, model = study[0], study[1] / "model"
    shared = predict(model, table, runtime=Runtime(store=tmp_path, executor="processes", workers=2))
    stop_workers()
    monkeypatch.setattr("asc_kedro.model.model.LOADED_SIZE", 2**60)
    pd.testing.assert_frame_equal(predict(model, table), shared, atol=0.01)


def test_a_model_that_is_replaced_while_in_use_scores_as_it_was_opened(study, tmp_path, runtime):
    folder = shutil.copytree(study[1] / "model", tmp_path / "model")
    features = np.random.default_rng(0).normal(size=(9, 64)).astype(np.float16)
    expected = Model(folder, runtime).score(features)
    opened = Model(folder, runtime.model_copy(update={"store": tmp_path / "other"}))
    shutil.rmtree(folder)
    assert np.array_equal(opened.score(features).tiles, expected.tiles)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_missing_gpu_fails_the_whole_prediction(study, tmp_path):
    path = write_h5(tmp_path / "a.h5", {"features": np.ones((9, 64))}, {})
    with pytest.raises(UserError, match="finds no GPU"):
        predict(study[1] / "model", path, runtime=Runtime(store=tmp_path, device="cuda"))


def test_a_damaged_model_is_refused(study, tmp_path):
    model = shutil.copytree(study[1] / "model", tmp_path / "model")
    (model / "reference.safetensors").write_bytes(b"")
    with pytest.raises(UserError, match=r"reference\.safetensors is missing or damaged"):
        predict(model, study[0])


def test_each_experiment_gives_its_table_and_figure(study, tmp_path):
    _, reporting = study
    assert list(pd.read_csv(reporting / "ablation/ablation.csv")["operation"]) == [
        "no augmentation",
        "Rotate",
        "Color",
        "Solarize",
    ]
    assert set(
        pd.read_csv(reporting / "budget/budget.csv").query("method == 'final'")["slides"]
    ) == {4, 8}
    subprocess.run(command("asc-kedro", "compare", reporting, "--output", tmp_path), check=True)
    headline = pd.read_csv(reporting / "intervals.csv").query("method == 'final'").iloc[0]
    assert pd.read_csv(tmp_path / "comparison.csv")["value"].item() == headline["value"]
    assert (tmp_path / "comparison.svg").read_text().count("<svg") == 1


@pytest.mark.parametrize("name", ["report.html", "preprocessing/contact_sheet.html"])
def test_a_browser_shows_markup_as_text(study, browser, name):
    page = browser.new_page()
    page.goto((study[1] / name).as_uri())
    assert HOSTILE_ID in page.inner_text("body") and HOSTILE_CLASS in page.inner_text("body")
    assert page.evaluate(
        "[...document.images].every(i => i.src.startsWith('data:') && i.naturalWidth > 0)"
    )


def test_the_viewer_has_the_studys_results_and_a_predictions_alike(study, tmp_path):
    table, reporting = study
    predict(reporting / "model", table, tmp_path)
    finals = pd.read_csv(reporting / "predictions.csv").query("method == 'final'")
    tested = finals.query("split == 'test'")
    old, new = Results(reporting), Results(tmp_path)
    for row in tested.to_dict("records"):
        first, second = (results.slide(row["slide_id"].lstrip("'")) for results in (old, new))
        assert (first.role, first.call, second.call) == ("test", *[row["predicted"]] * 2)
        assert first.scores[HOSTILE_CLASS] == pytest.approx(row[f"score_{HOSTILE_CLASS}"])
        assert np.array_equal(old.layers(first).coords, new.layers(second).coords)
        assert np.allclose(old.layers(first).scores, new.layers(second).scores, atol=0.02)
    assert len(tested) == 8 and len(old.listing().slides) == len(new.listing().slides) == 20
