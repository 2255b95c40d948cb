"""Studies of several encoders: as columns of features on different tiles, and as a list."""

import shutil

import numpy as np
import pandas as pd
import pytest

from asc_kedro.api import predict
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.table import read_table
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.pipelines.preprocessing.nodes import tile
from asc_kedro.runtime.errors import UserError
from asc_kedro.several.inputs import plan_branches, short_names
from asc_kedro.slides.settings import TileSettings
from asc_kedro.viewer.results import Results
from tests.support import TINY_STUDY, kedro, new_project, words_of_page, write_h5

QUICK = "mil.epochs=3,mil.seeds=1,mil.others=[],inc.repeats=1,inc.baselines=[],inc.curve=[]"
SPANS = {"Fine": 100, "coarse": 200}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Each encoder sees half of the lesions, which fill a slide's top left 200 pixels."""
    folder, rng, rows = tmp_path_factory.mktemp("features"), np.random.default_rng(0), []
    for slide in range(72):
        row = {"label": slide % 2, "split": "train" if slide < 48 else "test"}
        for place, (name, span) in enumerate(SPANS.items()):
            coords = np.mgrid[0:600:span, 0:600:span].reshape(2, -1).T
            features = rng.normal(size=(len(coords), 8 + place))
            features[coords.max(1) < 200, :4] += 5 * (slide % 4 == 1 + 2 * place)
            (folder / name).mkdir(exist_ok=True)
            write_h5(folder / name / f"s{slide}.h5", {"features": features, "coords": coords}, {})
            row[f"features_{name}"] = f"{name}/s{slide}.h5"
        rows.append(row | {"age": rng.normal(60, 5)})
    pd.DataFrame(rows).to_csv(folder / "slides.csv", index=False)
    return folder / "slides.csv"


@pytest.fixture(scope="module")
def study(table, tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("project"), "--table", table)
    printed = kedro(project, "--params", f"study=s,cohort.covariates=[age],{QUICK}")
    assert "fine: From nothing" in printed and "coarse: From nothing" in printed
    return project / "data/08_reporting/s"


def scores_of(study, method, column="score_1"):
    tested = pd.read_csv(study / "predictions.csv").query("split == 'test'")
    return tested[tested["method"] == method].set_index("slide_id")[column]


def test_each_encoder_is_reported_and_the_blend_beats_both(study):
    gains = pd.read_csv(study / "differences.csv").set_index(["method", "other"])["value"]
    assert gains["final", "final@fine"] > 0.1 and gains["final", "final@coarse"] > 0.1
    assert {("final@coarse", "final@fine"), ("dsmil@coarse", "dsmil@fine")} <= set(gains.index)
    page = words_of_page(study / "report.html")
    assert "Minus fine" in page and "For coarse: Tile embeddings of 9 features" in page


def test_the_saved_model_repeats_the_scores_and_heatmaps(study, table, tmp_path):
    new = predict(study / "model", table, tmp_path).set_index("slide_id")
    assert new["seen_in_training"].sum() == 48
    assert np.allclose(new["score_1"][48:], scores_of(study, "final"), atol=1e-3)
    figures = [
        pd.read_csv(folder / "intervals.csv").query("metric in ('auc', 'brier')")
        for folder in (tmp_path, study)
    ]
    both = figures[0].merge(figures[1], on=["method", "level", "metric"])
    assert set(both["method"]) == {"final", "final@fine", "final@coarse", "slides", "clinical"}
    assert np.allclose(both["value_x"], both["value_y"], atol=1e-3)
    # Only the coarse encoder sees this slide's lesion.
    old, again = (found.layers(found.slide("s51")) for found in map(Results, (study, tmp_path)))
    assert np.allclose(old.scores, again.scores, atol=0.02)
    assert len(old.coords) == 36 and old.coords[old.top(0, 3)].max() < 200


def test_an_encoders_folder_is_its_model_alone(study, table):
    alone = predict(study / "model/encoders/coarse", table)
    assert np.allclose(alone["score_1"][48:], scores_of(study, "final@coarse"), atol=1e-3)


def test_a_prediction_needs_every_encoders_own_features(study, table):
    def scored(change):
        change(pd.read_csv(table)[:2]).to_csv(table.with_name("new.csv"), index=False)
        return predict(study / "model", table.with_name("new.csv"))

    with pytest.raises(UserError, match="no features_fine"):
        scored(lambda rows: rows.drop(columns="features_Fine"))
    wrong = scored(lambda rows: rows.assign(features_coarse=rows["features_Fine"]))
    assert wrong["reason"].str.contains("another encoder").all()
    assert scored(lambda rows: rows.iloc[:, ::-1]).equals(scored(lambda rows: rows))


def test_a_slide_needs_a_sound_file_of_each_encoder(table, tmp_path, runtime):
    table = shutil.copytree(table.parent, tmp_path / "copy") / table.name
    (table.parent / "coarse/s3.h5").write_bytes(b"broken")
    tiles = tile(read_table(table, CohortSettings()), TileSettings(), runtime)
    assert "coarse" in tiles.failures["s3"] and "s3" not in tiles.columns["fine"]
    with pytest.raises(UserError, match="lists several encoders"):
        plan_branches(tiles, BackboneSettings(model=["a", "b"]))
    table.write_text(table.read_text().replace("coarse/s3.h5", ""))
    with pytest.raises(UserError, match="row 5: features_coarse names no"):
        read_table(table, CohortSettings())
    table.write_text(table.read_text().replace("features_Fine", "features"))
    plain = read_table(table, CohortSettings())
    assert not plain.feature_columns and "Not used: features_coarse" in " ".join(plain.notes)


@pytest.mark.parametrize(
    ("models", "names"),
    [
        (["hf-hub:MahmoodLab/UNI", "kaiko-s16"], ["uni", "kaiko-s16"]),
        (["a/one/encoder/", "a/two/encoder"], ["one", "two"]),
        (["UNI", "uni"], ["uni-1", "uni-2"]),
    ],
)
def test_encoders_get_short_names_that_differ(models, names):
    assert short_names(models) == names


def test_a_list_of_encoders_gives_a_model_that_embeds_with_each(demo_table, tmp_path):
    project = new_project(tmp_path / "project", "--table", demo_table)
    settings = f"{TINY_STUDY},{QUICK},search.trials=2,annotations.lesion=[Tumor],study=s"
    kedro(project, "--params", f"{settings},backbone.model=[test_vit,test_resnet]")
    study = project / "data/08_reporting/s"
    new = predict(study / "model", demo_table).set_index("slide_id").query("not seen_in_training")
    assert np.allclose(new["score_tumor"], scores_of(study, "final", "score_tumor"), atol=1e-3)
    metrics = pd.read_csv(study / "metrics.csv").query("metric == 'tile_auc'")
    assert {"final", "final@test_vit", "inc@test_resnet"} <= set(metrics["method"])
    assert "embedded with test_resnet" in words_of_page(study / "report.html")
