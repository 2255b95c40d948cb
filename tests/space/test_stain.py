import numpy as np
import pytest
import torch

from asc_kedro.mil.settings import MilSettings
from asc_kedro.mil.stage import fit_mil
from asc_kedro.space.stain import Stain
from tests.support import planted_study, store_bag


def test_an_operations_direction_all_but_vanishes_and_others_stay():
    generator = torch.Generator().manual_seed(0)
    tiles, axes = torch.randn(500, 8, generator=generator), torch.eye(8)
    stain = Stain.fit(tiles, torch.stack([tiles + 3 * axes[0], tiles - 0.01 * axes[1]]))
    assert stain(axes).diagonal().tolist() == pytest.approx(
        [0.07, 0.07, 1, 1, 1, 1, 1, 1], abs=0.01
    )
    weights = torch.randn(8, 2, generator=generator)
    torch.testing.assert_close(tiles @ stain.before(weights), stain(tiles) @ weights)


@pytest.mark.parametrize("width", ["all", 6])
def test_every_method_is_blind_to_a_change_of_stain_that_no_check_slide_has(runtime, width):
    _, folds, bags = planted_study(runtime, operations=("Hue",))
    hue, (fold,) = np.eye(12)[0] + np.eye(12)[5], folds.folds
    for name, bag in bags["0"].items():
        bags["0"][name] = store_bag(
            runtime, np.stack([bag.features(), bag.features() + hue]), ("Hue",)
        )
    bags["0"][fold.test[1]] = store_bag(runtime, bags["0"][fold.test[0]].features()[None] + 4 * hue)

    def shifts(damp_stain):
        settings = MilSettings(epochs=3, seeds=1, width=width, damp_stain=damp_stain)
        logits = [
            fit.logits()[1].mean((1, 2)) for fit in fit_mil(folds, bags, settings, runtime).fits
        ]
        return np.array([abs(slides[1] - slides[0]) / slides[2:].std() for slides in logits])

    assert (shifts(True) < 0.35 * shifts(False)).all()
