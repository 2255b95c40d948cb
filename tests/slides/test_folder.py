import numpy as np
import pytest
from PIL import Image

from asc_kedro.slides.reader import TileReader
from asc_kedro.slides.records import Source
from asc_kedro.slides.settings import TileSettings
from asc_kedro.slides.stage import tile_slides
from tests.support import tissue


def tiled(folder, names, runtime, size=32, **source):
    folder.mkdir()
    for seed, name in enumerate(names):
        Image.fromarray(tissue(32, seed)).save(folder / f"{name}.png")
    return tile_slides(
        [Source(slide_id="s", path=folder, **source)], TileSettings(size=size), runtime
    ).slides["s"]


@pytest.mark.parametrize(
    ("names", "coords", "span"),
    [
        (["a_64_96", "a_96_96"], [[64, 96], [96, 96]], 32),
        (["2_3", "3_3"], [[64, 96], [96, 96]], 32),
        (["a [x=128,y=0,w=64]", "a [x=192,y=0,w=64]"], [[128, 0], [192, 0]], 64),
        (["7_Block_1_0_xini_64_yini_5", "7_Block_1_1_xini_96_yini_5"], [[64, 5], [96, 5]], 32),
        (["one", "two"], [[0, 0], [32, 0]], 32),
    ],
)
def test_a_folder_of_tiles_is_a_bag_with_coordinates_from_the_names(
    runtime, tmp_path, names, coords, span
):
    slide = tiled(tmp_path / "tiles", names, runtime)
    assert (slide.coords().tolist(), slide.tiling.grid.span) == (coords, span)
    assert np.array_equal(TileReader(slide).read(np.arange(2))[0], [tissue(32, 0), tissue(32, 1)])


def test_a_shared_folders_patches_are_cut_in_four(runtime, tmp_path):
    slide = tiled(tmp_path / "patches", ["s_0_0", "s1_0_0"], runtime, size=16, prefix="s_", cut=2)
    tiles, _ = TileReader(slide).read(np.arange(slide.tiling.count))
    assert (
        np.array_equal(tiles, [tissue(32)[y : y + 16, x : x + 16] for x, y in slide.coords()])
        and len(tiles) == 4
    )
