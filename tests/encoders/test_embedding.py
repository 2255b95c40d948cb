import h5py
import numpy as np
import pytest
import torch

from asc_kedro.augment.settings import PUBLISHED, AugmentSettings
from asc_kedro.encoders.bagging import embed_slides
from asc_kedro.encoders.libraries.timm_models import ClassTokenBlock
from asc_kedro.encoders.network import TileEncoder
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import fetch_encoder, prepare_encoders
from benchmarks.baselines.views import View, embed_views
from tests.support import TINY_ENCODER, needs_gpu

AUGMENT = AugmentSettings(operations=PUBLISHED, view_tiles="all")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_a_bag_holds_what_eleven_passes_of_pil_give(tiled, runtime, device):
    (folds, tiles), runtime = tiled, runtime.model_copy(update={"device": device})
    (fold,) = folds.folds
    settings = BackboneSettings(**TINY_ENCODER, interpolation="bilinear", normalisation="imagenet")
    encoders = prepare_encoders(folds, tiles, settings, AUGMENT, runtime)
    bags = embed_slides(folds, tiles, encoders, AUGMENT, runtime)["0"]
    slide = tiles.slides[fold.train[0]]
    passes = [View(slide.source.path, slide.coords(), 64, name, 32) for name in (None, *PUBLISHED)]
    expected = embed_views(encoders.folds["0"].network().network, passes)
    with h5py.File(bags[fold.train[0]].path) as file:
        ours = torch.tensor(
            np.stack([file["features"], *(file["views"][name] for name in PUBLISHED)])
        )
        assert (ours.dtype, file["coords"].dtype) == (torch.float16, np.int64)
        assert np.array_equal(file["coords"], slide.coords())
        assert file["coords"].attrs["patch_size_level0"] == 64
    distances = torch.cdist(ours.float().flatten(1), expected.flatten(1))
    assert distances.argmin(1).tolist() == list(range(11))
    assert distances.diagonal().max() < 0.03 * expected[0].norm()
    assert {name for name, bag in bags.items() if bag.summary.operations} == set(fold.train)


def test_a_placed_encoder_gives_the_whole_networks_embeddings(runtime):
    folder = fetch_encoder(BackboneSettings(**TINY_ENCODER), runtime).folder
    whole, placed = TileEncoder.load(folder), TileEncoder.load(folder).place(runtime.hardware)
    images = 255 * torch.rand(3, 3, 32, 32)
    assert isinstance(placed.network.blocks[-1], ClassTokenBlock)
    torch.testing.assert_close(placed(images), whole.network(whole.normalise(images)))
