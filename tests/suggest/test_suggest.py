import numpy as np
import pandas as pd
import pytest

from asc_kedro.api import predict
from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.encoders.bagging import embed_slides
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import prepare_encoders
from asc_kedro.model.opening import read_card
from asc_kedro.pipelines.preprocessing.nodes import tile
from asc_kedro.runtime.errors import UserError
from asc_kedro.slides.settings import TileSettings
from asc_kedro.suggest.candidates import read_candidates
from asc_kedro.suggest.stage import plain_bags, suggest_slides
from tests.support import TINY_ENCODER, kedro, new_project


@pytest.fixture
def slides(tmp_path):
    """Thirty patients with two feature files each. Every other patient is of a second kind."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"path": [f"s{i:02}.npy" for i in range(60)]})
    for index, path in enumerate(table["path"]):
        centre = rng.normal(size=8) + 3 * (index // 2 % 2) * (np.arange(8) < 4)
        np.save(tmp_path / path, centre + rng.normal(size=(10 + index, 8)))
    return table.assign(patient=[f"case-{i // 2}" for i in range(60)])


@pytest.fixture
def suggested(tmp_path, runtime):
    def run(table, count=6, **settings):
        table.to_csv(tmp_path / "slides.csv", index=False)
        settings = CohortSettings(table=tmp_path / "slides.csv", **settings)
        cohort = read_candidates(settings)
        tiles = tile(cohort, TileSettings(), runtime)
        bags = plain_bags(cohort, tiles, BackboneSettings(), settings, runtime)
        return suggest_slides(cohort, bags, count, runtime)

    return run


@pytest.mark.parametrize(
    "labels", [{"label": "tumor"}, {"label": "3.7"}, {"time": "120", "event": "0"}]
)
def test_a_second_round_goes_on_where_the_first_stopped(slides, suggested, labels):
    whole = suggested(slides)
    done = slides["path"].str[:-4].isin(whole["slide_id"][:2])
    columns = {name: np.where(done, cell, "pending") for name, cell in labels.items()}
    second = suggested(slides.assign(**columns)[::-1], 4)
    pd.testing.assert_frame_equal(
        second.drop(columns="rank"), whole[2:].drop(columns="rank").reset_index(drop=True)
    )


def test_test_slides_are_not_suggested_and_sway_nothing(slides, suggested):
    split = slides.assign(label="", split=["test"] * 20 + ["val"] * 4 + [""] * 36)
    table = suggested(split, 100)
    assert table.equals(suggested(slides[24:], 100))
    assert sorted(table["patient"]) == sorted(set(slides["patient"][24:]))


def test_a_failed_slide_or_a_fully_labelled_table_gets_a_message(slides, suggested, tmp_path):
    with pytest.raises(UserError, match="nothing to suggest"):
        suggested(slides.assign(label=["a", ""] * 30))
    (tmp_path / "s07.npy").write_bytes(b"broken")
    with pytest.raises(UserError, match="s07"):
        suggested(slides)
    assert len(suggested(slides, skip_failed=True)) == 6


def test_slides_are_embedded_once_for_suggest_and_the_study(tiled, runtime):
    folds, tiles = tiled
    backbone, augment = BackboneSettings(**TINY_ENCODER), AugmentSettings(operations=["Color"])
    bags = plain_bags(None, tiles, backbone, CohortSettings(), runtime)
    assert not (runtime.store / "views").exists()
    encoders = prepare_encoders(folds, tiles, backbone, augment, runtime)
    studied = embed_slides(folds, tiles, encoders, augment, runtime)["0"]
    assert {s: bag.entry for s, bag in studied.items()} == {s: b.entry for s, b in bags.items()}


def test_from_no_labels_to_a_study_that_scores_the_rest(slides, tmp_path):
    np.save(tmp_path / "s59.npy", np.full((9, 8), 30.0))
    slides.to_csv(table := tmp_path / "slides.csv", index=False)
    project = new_project(tmp_path / "project", "--table", table)
    printed = kedro(project, "--pipeline=suggest", "--params", "study=s,suggest.slides=14")
    folder = project / "data/08_reporting/s"
    listed = pd.read_csv(folder / "to_label.csv")
    assert list(listed) == ["rank", "slide_id", "patient", "reason"]
    assert listed["patient"].nunique() == 14 and f"1. {listed['slide_id'][0]}" in printed
    done = slides["path"].str[:-4].isin(listed["slide_id"])
    slides["label"] = np.where(done, np.where(slides.index // 2 % 2, "tumor", "normal"), "")
    slides.to_csv(table, index=False)
    kedro(project, "--params", "study=s,cohort.folds=2,mil.epochs=2,mil.seeds=1,mil.others=[]")
    assert pd.read_csv(folder / "to_label.csv").equals(listed)
    rest = pd.read_csv(folder / "predictions.csv").query("method == 'final' and novelty > 0")
    assert set(rest["split"]) == {"unlabelled"} and len(rest) == 46
    assert rest.set_index("slide_id")["unfamiliar"]["s59"]
    assert read_card(folder / "model").patients == tuple(range(14))
    both = rest.merge(predict(folder / "model", table), on="slide_id")
    for column in ("novelty", "score_tumor"):
        assert np.allclose(both[f"{column}_x"], both[f"{column}_y"], atol=1e-3)
