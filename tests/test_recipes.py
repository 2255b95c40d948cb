"""After any one setting changes, a store that holds earlier work must give what an empty one does."""

import pytest

from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.encoders.bagging import embed_slides
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import prepare_encoders
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.fewshot.stage import fit_inc
from asc_kedro.mil.settings import MilSettings
from asc_kedro.runtime.runner import Runtime
from asc_kedro.search.settings import SearchSettings
from asc_kedro.search.stage import retrain, search_folds
from asc_kedro.slides.settings import TileSettings
from asc_kedro.slides.stage import tile_slides
from tests.support import TINY_ENCODER, planted_study


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    return Runtime(store=tmp_path_factory.mktemp("warm"), device="cpu", precision="fp32")


@pytest.fixture(scope="module")
def planted(warm):
    return planted_study(warm, slides=24)[1:]


@pytest.fixture
def check(warm, runtime):
    def compare(result, **change):
        before, after = result(warm), result(warm, **change)
        assert before != after == result(runtime, **change)

    return compare


def each(**changes):
    return pytest.mark.parametrize(
        "change", [{k: v} for k, v in changes.items()], ids=list(changes)
    )


@each(size=32, mpp=2, min_tissue=0.9)
def test_tiles(tiled, check, change):
    def result(runtime, **change):
        name, slide = next(iter(tiled[1].slides.items()))
        settings = TileSettings(**{"size": 64, "mpp": 1, **change})
        return tile_slides([slide.source], settings, runtime).slides[name].entry.digest

    check(result, **change)


@each(
    augment={"negated": ["Rotate"]},
    backbone={"crops": "centre"},
)
def test_bags(tiled, check, change):
    def result(runtime, augment=(), backbone=()):
        augment = AugmentSettings(operations=["Rotate"], **dict(augment))
        backbone = BackboneSettings(**TINY_ENCODER, method="frozen", **dict(backbone))
        bags = embed_slides(
            *tiled, prepare_encoders(*tiled, backbone, augment, runtime), augment, runtime
        )
        return [(bag.entry.digest, bag.sample and bag.sample.digest) for bag in bags["0"].values()]

    check(result, **change)


@pytest.mark.parametrize(
    "change",
    [
        *({"mil": own} for own in ({"epochs": 3}, {"learning_rate": 0.01}, {"standardise": False})),
        *({"search": own} for own in ({"reach": 1}, {"drift": 0}, {"seed": 1})),
    ],
    ids=str,
)
def test_searches_and_their_winners(planted, check, change):
    def result(runtime, mil=(), search=()):
        mil = MilSettings(**{"epochs": 2, "seeds": 1, **dict(mil)})
        settings = mil, SearchSettings(trials=2, **dict(search)), runtime
        searches = search_folds(*planted, *settings)
        return searches, retrain(searches, *planted, *settings)[0].fits[0].scores.digest

    check(result, **change)


@each(slides=3, negative_slides=2, max_tiles=40, centre=False, k=(7,), anchors=1)
def test_retrieval(planted, check, change):
    def result(runtime, **change):
        settings = IncSettings(repeats=1, baselines=(), **change)
        return fit_inc(*planted, settings, runtime).fits[0].scores.digest

    check(result, **change)
