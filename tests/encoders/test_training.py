import numpy as np
import pytest
import torch

from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.cohort.records import Pair
from asc_kedro.encoders.network import TileEncoder
from asc_kedro.encoders.sampling import split_tiles
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import measure_consistency, prepare_encoders
from asc_kedro.encoders.training import loop
from asc_kedro.encoders.training.trainer import Trainer
from asc_kedro.runtime import memory
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.files import write_files
from tests.support import TINY_ENCODER

AUGMENT = AugmentSettings(operations=("Brightness", "Contrast"))


def settings(**changes):
    short = {"method": "dino_asc", "steps": 6, "batch_size": 8, "consistency_tiles": 32}
    return BackboneSettings(**{**TINY_ENCODER, **short, **changes})


def trained(tiled, runtime, **changes):
    return prepare_encoders(*tiled, settings(**changes), AUGMENT, runtime).folds["0"]


@pytest.mark.parametrize(
    ("method", "precision"),
    [*((method, "fp32") for method in ("dino", "dino_asc", "distil_asc", "mae")), ("mae", "fp16")],
)
def test_an_interrupted_training_gives_the_unbroken_ones_weights(
    tiled, runtime, tmp_path, monkeypatch, method, precision
):
    runtime = runtime.model_copy(update={"precision": precision})
    monkeypatch.setattr(loop, "POOL_BYTES", 24 * 3 * 64**2)
    unbroken = trained(
        tiled, runtime.model_copy(update={"store": tmp_path / "other"}), method=method
    )
    step, taken = Trainer.step, []

    def failing(self, pixels):
        if self.plan.steps == 6:
            taken.append(self.done)
            if taken == [0, 1, 2, 3, 4]:
                raise KeyboardInterrupt
        step(self, pixels)

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(Trainer, "step", failing)
    with pytest.raises(KeyboardInterrupt):
        trained(tiled, runtime, method=method)
    assert trained(tiled, runtime, method=method).entry.digest == unbroken.entry.digest
    assert taken == [0, 1, 2, 3, 4, 4, 5]
    assert unbroken.entry.digest != trained(tiled, runtime, method="frozen").entry.digest


def test_distillation_lowers_the_error(tiled, runtime):
    def error(method):
        own = settings(method=method, steps=240, batch_size=16, learning_rate=5e-4)
        encoders = prepare_encoders(*tiled, own, AUGMENT, runtime)
        return np.mean(
            list(measure_consistency(*tiled, encoders, own, runtime).folds["0"].error.values())
        )

    assert error("distil_asc") < 0.85 * error("frozen")


def test_a_convolutional_encoder_trains_but_not_by_mae(tiled, runtime):
    assert trained(tiled, runtime, model="test_resnet", method="dino_asc", steps=2).history().phases
    with pytest.raises(UserError, match="needs a vision transformer"):
        trained(tiled, runtime, model="test_resnet", method="mae")


def test_a_collapsed_encoder_is_not_saved(tiled, runtime):
    with pytest.raises(UserError, match="collapsed"):
        trained(tiled, runtime, method="dino", learning_rate=30)
    assert len(list(runtime.store.rglob("*.safetensors"))) == 1


def test_long_training_without_a_gpu_is_refused_before_it_starts(tiled, runtime):
    with pytest.raises(UserError, match=r"(?s)about \d+ days on the CPU.*method=frozen.*max_hours"):
        trained(tiled, runtime, method="dino", steps=10**9)


def test_measuring_tiles_are_never_trained_on(tiled):
    folds, tiles = tiled
    (fold,) = folds.folds
    inner = fold.model_copy(update={"pairs": (Pair(fit=fold.train[:4], check=fold.train[4:]),)})
    for own in (fold, inner):
        train, held = (
            {tile.tobytes() for tile in part.sample(10_000, np.random.default_rng(0))}
            for part in split_tiles(own, tiles)
        )
        assert held and train and not held & train


def test_slides_that_stay_open_give_the_same_samples(tiled, monkeypatch):
    train, opened = split_tiles(tiled[0].folds[0], tiled[1])[0], {}
    expected = train.sample(40, np.random.default_rng(1))
    train.sample(40, np.random.default_rng(0), opened)
    monkeypatch.delattr("asc_kedro.slides.reader.open_slide")
    assert np.array_equal(train.sample(40, np.random.default_rng(1), opened), expected)


def test_a_saved_encoder_serves_another_study_unless_it_saw_the_test_slides(
    tiled, runtime, tmp_path
):
    folds, tiles = tiled
    (fold,), encoder = folds.folds, trained(tiled, runtime, method="distil_asc")
    assert set(encoder.history().slides) == {tiles.slides[slide].content for slide in fold.train}
    write_files(encoder.files(), tmp_path / "saved")
    named = BackboneSettings(model=str(tmp_path / "saved"))
    assert (
        prepare_encoders(folds, tiles, named, AUGMENT, runtime).folds["0"].entry.digest
        == encoder.entry.digest
    )
    swapped = folds.model_copy(
        update={"folds": (fold.model_copy(update={"test": fold.train[:1]}),)}
    )
    with pytest.raises(
        UserError, match=f"(?s)trained on 1 of this study's test slides.*{fold.train[0]}"
    ):
        prepare_encoders(swapped, tiles, named, AUGMENT, runtime)
    with pytest.raises(UserError, match=r"augment\.negated=\[\]"):
        prepare_encoders(folds, tiles, named, AugmentSettings(negated=["Rotate"]), runtime)


@pytest.mark.parametrize("method", ["dino", "distil_asc"])
def test_a_step_that_outgrows_memory_is_taken_in_parts(tiled, runtime, monkeypatch, method):
    embed, largest = TileEncoder.embed, 3 * 8 if method == "distil_asc" else 4 * 8

    def limited(self, images):
        torch.empty(2**60 if len(images) > largest else 1, dtype=torch.uint8)
        return embed(self, images)

    monkeypatch.setattr(TileEncoder, "embed", limited)
    (phase,) = trained(tiled, runtime, method=method, batch_size=32, steps=2).history().phases
    memory.relax()
    assert phase.steps == 2 and all(np.isfinite(curve).all() for curve in phase.curves.values())
