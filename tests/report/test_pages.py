"""The pages of every kind of study, made with default parameters from small feature files."""

import json
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from kedro.io import DataCatalog
from kedro.runner import SequentialRunner

from asc_kedro.api import predict
from asc_kedro.hooks.parameters import read_parameters
from asc_kedro.model.opening import read_card
from asc_kedro.pipeline_registry import register_pipelines
from asc_kedro.report.listing import INDEX, Listing
from asc_kedro.runtime.files import write_files
from tests.support import words_of_page, write_h5

SLIDES = 36
LEVEL = np.arange(SLIDES) % 3
KINDS = {
    "binary": ({"label": np.where(LEVEL, "tumor", "normal")}, {"folds": 2}),
    "multiclass": ({"label": np.array(["a", "b", "c"])[LEVEL]}, {}),
    "multilabel": (
        {"a": 1 * (LEVEL > 0), "b": 1 * (LEVEL > 1)},
        {"columns": {"label": ["a", "b"]}},
    ),
    "ordinal": ({"label": LEVEL}, {"task": "ordinal"}),
    "regression": ({"label": LEVEL + np.arange(SLIDES) / 50}, {"task": "regression"}),
    "survival": (
        {"time": 100 - 30 * LEVEL - np.arange(SLIDES), "event": 1 * (np.arange(SLIDES) % 5 > 0)},
        {"covariates": ["age"]},
    ),
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Give a kind's folder of results. The binary study is cross-validated, and has patients."""
    root, rng = tmp_path_factory.mktemp("kinds"), np.random.default_rng(0)
    coords = 256 * np.stack(np.divmod(np.arange(9), 3), 1)
    for number, level in enumerate(LEVEL):
        features = rng.normal(level / 2 + rng.normal(0, 0.3), size=(9, 6))
        arrays = {"features": features, "coords": coords}
        write_h5(root / f"s{number}.h5", arrays, {"coords": {"patch_size_level0": 256}})
    slides = pd.DataFrame(
        {"slide_id": [f"s{n}" for n in range(SLIDES)], "age": rng.integers(30, 80, SLIDES)}
    )

    @cache
    def run(kind):
        columns, cohort = KINDS[kind]
        design = {"split": np.repeat(["train", "val", "test"], 12)}
        if kind == "binary":
            design = {"patient": [f"p{number % 18}" for number in range(SLIDES)]}
            design["site"] = [f"site{max(0, number % 18 - 14)}" for number in range(SLIDES)]
        slides.assign(**columns, **design).to_csv(root / f"{kind}.csv", index=False)
        parameters = read_parameters({"cohort": {"table": f"{kind}.csv", **cohort}}, root)
        catalog = DataCatalog()
        for name, value in parameters:
            catalog[f"params:{name}"] = value
        pipeline = register_pipelines()["__default__"]
        model = SequentialRunner().run(pipeline.to_outputs("model"), catalog)["model"].load()
        write_files(SequentialRunner().run(pipeline, catalog)["report"].load(), root / kind)
        write_files(model, root / kind / "model")
        return root / kind

    return run


@pytest.mark.parametrize("kind", KINDS)
def test_no_page_has_a_gap_and_each_lists_all_slides_and_draws_all_mistakes(study, kind, tmp_path):
    folder = study(kind)
    new = pd.read_csv(folder.with_suffix(".csv")).tail(12)
    new.to_csv(table := folder.with_name(f"new-{kind}.csv"), index=False)
    predict(folder / "model", table, tmp_path)
    for results in (folder, tmp_path):
        text = words_of_page(results / "report.html")
        assert not re.findall(r"\b(?:None|nan|NaN|inf|Undefined)\b|[{}]", text)
        slides = [s for s in Listing.read(results / INDEX).slides if s.role in ("test", "new")]
        assert len(slides) >= 12 and all(f"{slide.slide_id} " in text for slide in slides)
        assert all(f"{slide.slide_id} : labelled" in text for slide in slides if slide.is_mistake)
    if kind != "binary":
        assert_the_studys_scores_are_reproduced(folder, tmp_path)


def assert_the_studys_scores_are_reproduced(study, prediction):
    expected, found = (
        pd.read_csv(folder / "predictions.csv", index_col="slide_id")
        for folder in (study, prediction)
    )
    expected = expected.query("method == 'final' and split == 'test'")
    expected = expected.filter(regex="^(score_|threshold|predicted|risk|survival|value|low|high)")
    assert expected.shape[0] == 12 and expected.shape[1] >= 3
    found = found.loc[expected.index, expected.columns]
    pd.testing.assert_frame_equal(found, expected, atol=1e-3)


def test_the_paragraph_and_the_mistakes_are_those_of_the_studys_files(study):
    folder = study("binary")
    text, folds = words_of_page(folder / "report.html"), pd.read_csv(folder / "folds.csv")
    tested = pd.read_csv(folder / "predictions.csv").query("method == 'final' and split == 'test'")
    wrong = (tested["label"] != tested["predicted"]).sum()
    assert wrong and f"wrong on {wrong} of 36 slides" in text
    assert "36 labelled slides from 18 patients at 4 sites (normal: 12, tumor: 24)" in text
    assert "site0 15 " in text and "3 sites with fewer than 5 each 3 n/a" in text
    (size,) = set(folds.query("split == 'test'").groupby("fold").size())
    assert f"2-fold cross-validation by patient, there were {size} training and {size} test" in text
    assert "No patient had slides on two sides" in text and "trained for 20 epochs" in text
    assert "No annotations were used" in text and "Sobol" not in text and "timm" not in text
    shares = dict(re.findall(r"(\w+) ([\d.]+)%", re.search(r"in the saved model: [^)]*", text)[0]))
    card = json.loads((folder / "model/model.json").read_text())
    assert shares.keys() == card["blend"]["weights"].keys()
    for part in card["parts"]:
        share = card["blend"]["shares"][part["method"]]
        assert f"{part['method']} {share:.0%} {part['phrase']}" in text
    assert "damped" not in text
    assert sum(map(float, shares.values())) == pytest.approx(100, abs=0.3)
    without_patients = words_of_page(study("multiclass") / "report.html")
    assert "No patient had" not in without_patients and "nor its patient" not in without_patients
    assert "12 training, 12 validation and 12 test slides" in without_patients


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel", "survival"])
def test_the_paragraph_says_whether_the_saved_model_draws_on_neighbours(study, kind):
    text, card = words_of_page(study(kind) / "report.html"), read_card(study(kind) / "model")
    (context,) = {part.context for part in card.parts}
    said = re.search(r"neighbours', with a weight of (.*?)% (.*?)\. This step is added by", text)
    assert bool(context) == bool(said and "but not in the saved one" not in said[2])
    if context:
        weights = list(map(int, said[1].split(" to ")))
        assert weights[0] <= round(100 * context) <= weights[-1]


def test_the_geojson_has_what_qupaths_reader_takes(study, tmp_path):
    """The keys and types that QuPathTypeAdapters.java reads from a feature."""
    folder = study("multiclass")
    predict(folder / "model", folder.with_name("s0.h5"), tmp_path)
    collection = json.loads((tmp_path / "s0.geojson").read_text())
    assert collection["type"] == "FeatureCollection" and len(collection["features"]) == 9
    last = collection["features"][-1]
    ring = [[512, 512], [768, 512], [768, 768], [512, 768], [512, 512]]
    assert last["geometry"] == {"type": "Polygon", "coordinates": [ring]}
    properties = last["properties"]
    assert properties["objectType"] == "tile" and list(map(type, properties["color"])) == [int] * 3
    assert {key: type(value) for key, value in properties["measurements"].items()} == {
        f"score_{name}": float for name in "abc"
    }


@pytest.mark.parametrize("kind", ["multiclass", "survival"])
def test_in_print_nothing_is_wider_than_a4_and_nothing_stays_folded(study, browser, kind):
    page = browser.new_page(viewport={"width": round(180 / 25.4 * 96), "height": 1000})
    page.goto((study(kind) / "report.html").as_uri())
    checklist = page.get_by_text("Model specification")
    assert not checklist.evaluate("cell => cell.checkVisibility()")
    page.emulate_media(media="print")
    assert checklist.evaluate("cell => cell.checkVisibility()")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
