"""Views, embeddings and the backbone's training on a GPU, against the CPU in fp32."""

from typing import get_args

import numpy as np
import pytest
import torch

from asc_kedro.augment.operations import apply, to_images
from asc_kedro.augment.settings import AugmentSettings, Operation
from asc_kedro.encoders.stage import measure_consistency, prepare_encoders
from asc_kedro.encoders.training import loop
from asc_kedro.encoders.training.trainer import Trainer
from asc_kedro.runtime import memory
from tests.encoders import test_timm_models, test_transformers_models
from tests.encoders.support import TILES, assert_same, embed
from tests.encoders.test_training import AUGMENT, settings, trained
from tests.support import needs_gpu

pytestmark = needs_gpu


@pytest.mark.parametrize("operation", get_args(Operation))
def test_an_operation_gives_the_cpus_pixels(operation):
    def view(device):
        levels = torch.tensor([0, 0.4, 1], device=device)
        return apply(to_images(np.stack(TILES), device), operation, levels, AugmentSettings())

    # A pixel exactly on the uncovered border can go either way.
    assert ((view("cuda").cpu() - view("cpu")).abs() > 0.5).float().mean() < 0.001


@pytest.mark.parametrize("name", ["test_vit", "test_resnet", "test_convnext"])
def test_a_timm_network_gives_its_own_embeddings(on_gpu, tmp_path, name):
    arguments = test_timm_models.VIT if name == "test_vit" else None
    model, network, inputs = test_timm_models.publish(tmp_path, name, arguments, crop_pct=0.9)
    assert torch.cosine_similarity(embed(on_gpu, model), network(inputs)).min() > 0.999


@pytest.mark.parametrize("kind", test_transformers_models.KINDS)
def test_a_transformers_network_gives_the_cpus_embeddings(on_gpu, runtime, tmp_path, kind):
    model = test_transformers_models.publish(tmp_path, kind)[0]
    assert_same(embed(on_gpu, model), embed(runtime, model), within=0.3)


@pytest.mark.parametrize("method", ["dino_asc", "mae"])
def test_an_interrupted_training_goes_on_as_the_unbroken_one(
    tiled, on_gpu, tmp_path, monkeypatch, method
):
    elsewhere = on_gpu.model_copy(update={"store": tmp_path / "other"})
    unbroken, step = trained(tiled, elsewhere, method=method), Trainer.step

    def failing(self, pixels):
        if self.done == 4:
            monkeypatch.setattr(Trainer, "step", step)
            raise KeyboardInterrupt
        step(self, pixels)

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(Trainer, "step", failing)
    with pytest.raises(KeyboardInterrupt):
        trained(tiled, on_gpu, method=method)
    resumed = trained(tiled, on_gpu, method=method)
    # A GPU adds up gradients in no fixed order, so the weights are not the same to the bit.
    for ours, theirs in zip(resumed.history().phases, unbroken.history().phases, strict=True):
        for name, curve in theirs.curves.items():
            assert ours.curves[name] == pytest.approx(curve, rel=0.05, abs=1e-3)


def test_distillation_lowers_the_error(tiled, on_gpu):
    def error(method):
        chosen = settings(method=method, steps=240, batch_size=16, learning_rate=5e-4)
        encoders = prepare_encoders(*tiled, chosen, AUGMENT, on_gpu)
        measures = measure_consistency(*tiled, encoders, chosen, on_gpu).folds["0"]
        return np.mean(list(measures.error.values()))

    assert error("distil_asc") < 0.85 * error("frozen")


def test_training_goes_on_in_parts_once_the_gpus_memory_runs_out(tiled, runtime):
    runtime = runtime.model_copy(update={"device": "cuda", "precision": "auto"})
    large = {"model": "vit_small_patch16_224", "input_size": 224, "batch_size": 64, "steps": 2}
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(2**31 / runtime.hardware.total_memory())
    try:
        (phase,) = trained(tiled, runtime, method="dino", **large).history().phases
        assert memory.halvings() and np.isfinite(phase.curves["dino"]).all()
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
        memory.relax()
