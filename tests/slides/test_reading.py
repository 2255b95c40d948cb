import numpy as np
import openslide
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from asc_kedro.cohort.synthetic import write_slide
from asc_kedro.slides.levels import OpenSlideLevel
from asc_kedro.slides.slide import open_slide
from asc_kedro.slides.tiff import TiffLevel
from tests.support import SHARED, needs_shared, tissue


@pytest.fixture(scope="module")
def pyramid(tmp_path_factory):
    path = tmp_path_factory.mktemp("slide") / "slide.tif"
    write_slide(path, tissue(700)[:600], mpp=0.5, downsamples=(1, 2))
    return path


def openslide_pixels(path, index, x, y, width, height):
    region = np.array(openslide.OpenSlide(path).read_region((x, y), index, (width, height)))
    return np.where(region[..., 3:] == 0, 255, region[..., :3])


@given(
    index=st.integers(0, 1),
    corner=st.tuples(*[st.integers(0, 350) | st.sampled_from([0, 128, 256])] * 2),
    size=st.tuples(*[st.integers(1, 400) | st.just(256)] * 2),
)
def test_the_direct_reader_gives_openslides_pixels(pyramid, index, corner, size):
    level, region = open_slide(pyramid).open_level(index), (2 * corner[0], 2 * corner[1], *size)
    assert isinstance(level, TiffLevel)
    assert np.array_equal(level.read(*region), openslide_pixels(pyramid, index, *region))


@needs_shared
def test_the_direct_reader_gives_openslides_pixels_on_a_real_aperio_slide():
    path = SHARED / "slides/cmu-1-small-region.svs"
    level = open_slide(path).open_level(0)
    assert isinstance(level, TiffLevel)
    assert np.array_equal(level.read(5, 7, 2300, 3000), openslide_pixels(path, 0, 5, 7, 2300, 3000))


def test_other_compressions_go_through_openslide(tmp_path):
    tifffile.imwrite(tmp_path / "slide.tif", tissue(), tile=(128, 128), compression="deflate")
    level = open_slide(tmp_path / "slide.tif").open_level(0)
    assert isinstance(level, OpenSlideLevel)
    assert np.array_equal(level.read(0, 0, 256, 256), tissue())
    assert (level.read(256, 0, 8, 8) == 255).all()
