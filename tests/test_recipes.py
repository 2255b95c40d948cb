"""After any one setting changes, a store that holds earlier work must give what an empty one does."""

from functools import cached_property

import pytest

from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.encoders.bagging import embed_slides
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import prepare_encoders
from asc_kedro.fewshot.settings import IncSettings
from asc_kedro.fewshot.stage import fit_inc
from asc_kedro.mil.settings import MilSettings
from asc_kedro.mil.stage import fit_mil
from asc_kedro.model.settings import FinalSettings
from asc_kedro.model.stage import fit_final
from asc_kedro.runtime.digests import digest
from asc_kedro.runtime.runner import Runtime
from asc_kedro.runtime.store import Job, Store
from asc_kedro.search.settings import SearchSettings
from asc_kedro.search.stage import retrain, search_folds
from asc_kedro.slides.settings import TileSettings
from asc_kedro.slides.stage import tile_slides
from tests.support import TINY_ENCODER, planted_study

USUAL = {
    TileSettings: {"size": 64, "mpp": 1},
    AugmentSettings: {"operations": ["Rotate"], "view_tiles": 2},
    BackboneSettings: TINY_ENCODER,
    MilSettings: {"epochs": 2, "seeds": 1, "others": []},
    SearchSettings: {"trials": 2},
    IncSettings: {"repeats": 1, "baselines": []},
    FinalSettings: {},
}
OTHER = {
    **{"width": 4, "bag_tiles": 8, "start": "zero", "others": ["max"], "methods": ["dsmil"]},
    **{"operations": ["Hue"], "negated": ["Rotate"], "fill": "black", "sensitivity": 0.5},
    **{"preset": "published", "slides": 3, "negative_slides": 2, "lesion_tiles": [1, 9]},
    **{"max_tiles": 40, "flatten": 1, "k": 7, "similarity": 0.1, "temperature": 3, "curve": [1]},
    **{"baselines": ["knn_max"], "method": "dino", "crops": "centre", "interpolation": "bilinear"},
    **{"pooling": "mean", "layer": 1, "normalisation": "imagenet", "steps": 1, "batch_size": 4},
    (MilSettings, "model"): "max",
    (BackboneSettings, "model"): "test_vit2",
    **{"asc_from": 0, "min_tissue": 0.9},
}
"""Another value for each setting that cannot simply be flipped or doubled."""
UNTRIED = {"pretrained", "method"}
"""These need a model hub, or minutes. The encoders' tests cover them."""


def another(kind, name):
    usual = getattr(kind(**USUAL[kind]), name)
    if given := [OTHER[key] for key in ((kind, name), name) if key in OTHER]:
        return given[0]
    return not usual if isinstance(usual, bool) else 2 * usual or 1


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    return Runtime(store=tmp_path_factory.mktemp("warm"), device="cpu", precision="fp32")


@pytest.fixture(scope="module")
def planted(warm):
    return planted_study(warm, slides=24)[1:]


def scores(fits):
    return [(fit.method, fit.scores.digest, fit.thresholds) for fit in fits.fits]


def result(kind, tiled, planted, runtime, **change):
    """Run the stages that take this kind of settings."""
    given = {key: key(**usual | (change if key is kind else {})) for key, usual in USUAL.items()}
    mil, augment = given[MilSettings], given[AugmentSettings]
    if kind is TileSettings:
        name, slide = next(iter(tiled[1].slides.items()))
        return tile_slides([slide.source], given[kind], runtime).slides[name].entry.digest
    if kind in (AugmentSettings, BackboneSettings):
        encoders = prepare_encoders(*tiled, given[BackboneSettings], augment, runtime)
        bags = embed_slides(*tiled, encoders, augment, runtime)["0"].values()
        return [(bag.entry.digest, bag.sample and bag.sample.digest) for bag in bags]
    if kind is IncSettings:
        return scores(fit_inc(*planted, given[kind], runtime))
    fits = fit_mil(*planted, mil, runtime)
    if kind is FinalSettings:
        return scores(fit_final(planted[0], fits, given[kind], runtime))
    searches = search_folds(*planted, mil, given[SearchSettings], runtime)
    winners = retrain(searches, *planted, mil, given[SearchSettings], runtime)[0]
    return searches, scores(fits), scores(winners)


@pytest.mark.parametrize(
    ("kind", "name"),
    [(kind, name) for kind in USUAL for name in kind.model_fields if name not in UNTRIED],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_every_setting_that_changes_a_result_is_in_its_recipe(
    tiled, planted, warm, runtime, kind, name
):
    change = {name: another(kind, name)}
    result(kind, tiled, planted, warm)
    assert result(kind, tiled, planted, warm, **change) == result(
        kind, tiled, planted, runtime, **change
    )


@pytest.mark.parametrize(
    ("stage", "again"),
    [
        ("spaces", {"spaces", "search", "models", "scores"}),
        ("search", {"search"}),
        ("models", {"models", "scores"}),
        ("scores", {"scores", "blends"}),
        ("blends", {"blends"}),
    ],
)
def test_a_raised_revision_recomputes_the_job_and_what_depends_on_it(
    planted, warm, monkeypatch, stage, again
):
    def study():
        for kind in (MilSettings, IncSettings, FinalSettings):
            result(kind, None, planted, warm)

    def changed(job, folder):
        job.compute(folder)
        for place in (folder, *folder.glob("*/")) if job.stage == stage else ():
            (place / "new").write_text(stage)

    def compute(store, job):
        computed.add(job.stage)
        revised = Job(job.stage, job.revision, job.inputs, lambda folder: changed(job, folder))
        return plain(store, revised)

    study()
    computed, plain = set(), Store._compute
    key = cached_property(
        lambda job: digest([job.stage, job.revision + (job.stage == stage), job.inputs])
    )
    key.__set_name__(Job, "key")
    monkeypatch.setattr(Job, "key", key)
    monkeypatch.setattr(Store, "_compute", compute)
    study()
    assert computed == again
