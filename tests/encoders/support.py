"""Tiles, and embedding them as a study does."""

import numpy as np
import torch
from PIL import Image

from asc_kedro.augment.operations import to_images
from asc_kedro.encoders.network import TileEncoder
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import fetch_encoder
from tests.support import tissue

TILES = [Image.fromarray(tissue(96, seed)) for seed in range(3)]


def load(runtime, model, **settings):
    settings = BackboneSettings(model=str(model), **settings)
    return TileEncoder.load(fetch_encoder(settings, runtime).folder)


@torch.no_grad()
def embed(runtime, model, **settings):
    return load(runtime, model, **settings).place(runtime.hardware)(to_images(np.stack(TILES)))


def unsettled(network):
    """Spread the weights. Fresh from initialisation, many networks hardly heed their input."""
    generator = torch.Generator().manual_seed(0)
    for weight in network.requires_grad_(False).parameters():
        weight += 0.05 * torch.randn(weight.shape, generator=generator)
    return network.eval()


def assert_same(ours, theirs, within=0.05):
    """Compare on the scale on which tiles differ. Resized pixels may differ in their rounding."""
    assert ours.shape == theirs.shape
    assert (ours - theirs).norm() < within * (theirs - theirs.mean(0)).norm()
