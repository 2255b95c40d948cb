import numpy as np
import pytest
import torch
from PIL import Image

from asc_kedro.bags.copies import find_copies, is_copy
from asc_kedro.bags.importing import import_features
from asc_kedro.cohort.records import Annotations
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.stage import admit
from asc_kedro.runtime.errors import UserError
from asc_kedro.slides.records import Source
from asc_kedro.slides.settings import TileSettings
from asc_kedro.slides.stage import tile_slides
from tests.support import make_cohort


def imported(bags, folder, runtime):
    sources = [Source(slide_id=f"s{i:03}", features=folder / f"{i}.pt") for i in range(len(bags))]
    for source, bag in zip(sources, bags, strict=True):
        torch.save(bag, source.features)
    return import_features(sources, runtime)


@pytest.mark.parametrize(("count", "offset"), [(1, 0), (30, 0), (30, 20), (3000, 3)])
def test_only_a_bag_saved_again_is_a_copy(tmp_path, runtime, count, offset):
    generator = torch.Generator().manual_seed(0)
    bags = list(torch.randn(24, count, 48, generator=generator) + offset)
    again = [bags[3].bfloat16(), bags[5][torch.randperm(count, generator=generator)].double()]
    tiles = imported([*bags, *again], tmp_path, runtime)
    assert find_copies(tiles, runtime.artifacts) == [("s003", "s024"), ("s005", "s025")]
    means = np.stack([bag.float().mean(0).numpy() for bag in [*bags, *again]])
    assert [is_copy(mean, means[:12]) for mean in means[12:]] == [False] * 12 + [True] * 2


def test_a_study_refuses_copies_unless_they_have_one_patient(tmp_path, runtime):
    bags = list(torch.randn(20, 9, 16, generator=torch.Generator().manual_seed(0)))
    tiles = imported([*bags, bags[0].flip(0)], tmp_path, runtime)
    targets, copies = [(i % 2,) for i in range(21)], find_copies(tiles, runtime.artifacts)
    with pytest.raises(UserError, match="rows 2, 22: s000, s020"):
        admit(make_cohort(targets), tiles, Annotations(), CohortSettings(), copies)
    cohort = make_cohort(targets, patient=[f"p{i % 20}" for i in range(21)])
    for fold in admit(cohort, tiles, Annotations(), CohortSettings(), copies).folds:
        assert ("s000" in fold.test) == ("s020" in fold.test)


def test_a_slide_saved_again_as_a_jpeg_is_a_copy(tiled, tmp_path, runtime):
    sources = [slide.source for slide in tiled[1].slides.values()]
    Image.open(sources[3].path).convert("RGB").save(tmp_path / "again.jpg", quality=70)
    again = Source(slide_id="again", path=tmp_path / "again.jpg", mpp=1)
    tiles = tile_slides([*sources, again], TileSettings(size=64, mpp=1), runtime)
    assert find_copies(tiles, runtime.artifacts) == [(sources[3].slide_id, "again")]
