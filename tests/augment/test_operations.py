from typing import get_args

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter
from torchvision.transforms.v2.functional import adjust_hue

from asc_kedro.augment import stain
from asc_kedro.augment.operations import apply, to_images, to_pixels
from asc_kedro.augment.settings import PUBLISHED, AugmentSettings, Operation
from benchmarks.baselines.views import pil_operation
from tests.support import tissue

TILES = np.stack(
    [tissue(96), np.random.default_rng(0).integers(256, size=(96, 96, 3), dtype=np.uint8)]
)


@pytest.mark.parametrize("operation", PUBLISHED)
@given(
    magnitudes=st.lists(st.integers(0, 10), min_size=2, max_size=2),
    negated=st.booleans(),
    fill=st.sampled_from(["white", "black"]),
)
def test_operations_match_pil(operation, magnitudes, negated, fill):
    negated = negated and operation != "Solarize"
    settings = AugmentSettings(negated=[operation] * negated, fill=fill)
    ours = to_pixels(apply(to_images(TILES), operation, torch.tensor(magnitudes) / 10, settings))
    for tile, result, tenths in zip(TILES, ours, magnitudes, strict=True):
        expected = pil_operation(
            Image.fromarray(tile), operation, (-1) ** negated * tenths / 10, fill
        )
        # PIL truncates where we round, and a pixel exactly on the uncovered border can go either way.
        assert (np.abs(result - np.asarray(expected, int)) > 1).mean() < 0.001


@pytest.mark.parametrize("operation", get_args(Operation))
@pytest.mark.parametrize("fill", ["white", "reflect"])
def test_magnitude_zero_changes_nothing(operation, fill):
    assert np.array_equal(
        to_pixels(apply(to_images(TILES), operation, 0, AugmentSettings(fill=fill))), TILES
    )


def test_hue_matches_torchvision():
    images = to_images(TILES)
    expected = 255 * adjust_hue(images / 255, -0.07)
    torch.testing.assert_close(
        stain.hue(images, torch.full((2,), -0.7)), expected, atol=0.01, rtol=0
    )


def test_blur_matches_scipy():
    images = to_images(TILES)
    expected = gaussian_filter(images.numpy(), (0, 0, 0.75, 0.75), mode="nearest")
    np.testing.assert_allclose(stain.blur(images, torch.ones(2)), expected, atol=0.05)


@pytest.mark.parametrize("which", [0, 1])
def test_a_stain_is_doubled_and_the_other_left_alone(which):
    def painted(amounts):
        return torch.tensor(256 * np.exp(-amounts @ stain.STAINS[:2]) - 1).float().view(1, 3, 1, 1)

    amounts = np.array([0.5, 0.3])
    doubled = stain.stain(painted(amounts), torch.ones(1), which)
    torch.testing.assert_close(doubled, painted(amounts * (1 + np.eye(2)[which])))
