"""What any release stored must open whole. Each numbered folder was written in that format."""

import json
from pathlib import Path

import pytest

from asc_kedro.api import predict
from asc_kedro.bags.records import Bags
from asc_kedro.encoders.network import TileEncoder
from asc_kedro.encoders.records import HISTORY, History
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import fetch_encoder
from asc_kedro.runtime.records import FORMAT
from asc_kedro.runtime.store import Store
from asc_kedro.slides.records import Tiles


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request):
    return Path(__file__).with_name(str(request.param))


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_text())


def test_tiles_open(stored, expected):
    (slide,) = Tiles.read(stored / "tiles.json", stored / "store").slides.values()
    assert slide.coords().tolist() == expected["coords"]
    assert (slide.tiling.count, slide.tiling.grid.span) == (len(expected["coords"]), 64)
    assert Store(stored / "store").is_sound(slide.entry.folder)


def test_bags_open(stored, expected):
    (bag,) = Bags.read(stored / "bags.json", stored / "store")["0"].values()
    assert bag.features()[-1].tolist() == expected["features"]
    assert bag.features("Hue")[-1].tolist() == expected["view"]
    assert bag.coords().shape == (bag.summary.count, 2)


def test_an_encoder_opens_with_its_history(stored, runtime):
    folder = fetch_encoder(BackboneSettings(model=str(stored / "encoder")), runtime).folder
    history = History.read(folder / HISTORY)
    assert (history.phases[0].objective, len(history.slides)) == ("distil", 8)
    assert TileEncoder.load(folder).network.embed_dim == 16


def test_a_model_gives_the_score_that_it_gave(stored, expected, runtime):
    scores = predict(stored / "model", stored / "slide.tif", runtime=runtime)
    assert scores["score_tumor"].item() == pytest.approx(expected["score"], abs=1e-3)
