import imagecodecs
import numpy as np
import openslide
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from asc_kedro.cohort.synthetic import write_slide
from asc_kedro.slides.levels import true_downsample
from asc_kedro.slides.settings import TileSettings
from asc_kedro.slides.slide import open_slide
from asc_kedro.slides.stored import StoredLevel
from tests.slides.scenes import (
    BLOCK,
    cells,
    cut,
    levels_of,
    pixels_of,
    scene,
    tile,
    write_aperio,
    write_dicom,
    write_levels,
)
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
    assert isinstance(level, StoredLevel)
    assert np.array_equal(level.read(*region), openslide_pixels(pyramid, index, *region))


@needs_shared
def test_the_direct_reader_gives_openslides_pixels_on_a_real_aperio_slide():
    path = SHARED / "slides/cmu-1-small-region.svs"
    level = open_slide(path).open_level(0)
    assert isinstance(level, StoredLevel)
    assert np.array_equal(level.read(5, 7, 2300, 3000), openslide_pixels(path, 0, 5, 7, 2300, 3000))


def test_tiles_that_openslide_reads_otherwise_are_left_to_it(tmp_path):
    path = write_levels(tmp_path / "a.tif", [tissue()[..., 0]], photometric="miniswhite")
    level = open_slide(path).open_level(0)
    assert not isinstance(level, StoredLevel)
    assert np.array_equal(level.read(0, 0, 300, 256), openslide_pixels(path, 0, 0, 0, 300, 256))


def dicom(syntax):
    def write(path, levels):
        write_dicom([path / f"{number}.dcm" for number in range(len(levels))], levels, syntax)
        return path

    return write


WRITERS = {
    "JPEG": lambda path, levels: write_levels(path, levels, compression="jpeg"),
    "deflate": lambda path, levels: write_levels(path, levels, compression="deflate"),
    "Aperio JPEG 2000": lambda path, levels: write_aperio(path, levels, 33005),
    "Aperio JPEG 2000 YCbCr": lambda path, levels: write_aperio(path, levels, 33003),
    "DICOM JPEG": dicom(uid.JPEGBaseline8Bit),
    "DICOM JPEG 2000": dicom(uid.JPEG2000Lossless),
    "DICOM raw": dicom(uid.ExplicitVRLittleEndian),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_a_slide_one_pixel_larger_gives_the_same_tiles_at_every_level(runtime, tmp_path, kind):
    pixels = scene()[:640, :640]
    paths = [WRITERS[kind](tmp_path / f"{n}.tif", levels_of(pixels, extra=n)) for n in (0, 1)]
    for index, step in enumerate((1, 2, 4)):
        settings = TileSettings(size=128 // step, mpp=0.5 * step)
        exact, larger = (tile(path, runtime, 0.5, settings) for path in paths)
        assert cells(exact) == cells(larger) == BLOCK
        stored = [
            openslide_pixels(exact.source.path, index, x, y, settings.size, settings.size)
            for x, y in exact.coords().tolist()
        ]
        assert np.array_equal(pixels_of(exact), stored)
        assert np.array_equal(pixels_of(larger), stored)
        assert isinstance(open_slide(larger.source.path).open_level(index), StoredLevel)


@given(
    whole=st.tuples(*[st.integers(4000, 200_000)] * 2),
    halvings=st.integers(1, 6),
    rounded=st.sampled_from([np.floor, np.ceil]),
)
def test_a_levels_step_is_recovered_from_its_rounded_size(whole, halvings, rounded):
    assert true_downsample(whole, rounded(np.divide(whole, 2**halvings))) == 2**halvings


def test_a_level_that_is_no_whole_step_gives_its_nearest_stored_pixels(runtime, tmp_path):
    levels = levels_of(np.tile(tissue(), (8, 8, 1)), (1, 2.016))
    path = write_levels(tmp_path / "a.tif", levels, compression="deflate")
    slide = tile(path, runtime, 0.25)
    inner = (slide.coords() < 1792).all(1)
    corners = np.rint(slide.coords()[inner] * 1016 / 2048).astype(int)
    assert np.array_equal(pixels_of(slide)[inner], cut(levels[1], corners))


def test_a_level_that_only_openslide_reads_and_blurs_gives_way_to_a_finer_one(runtime, tmp_path):
    levels = levels_of(scene(), (1, 2), extra=1)
    paths = [tmp_path / "a/0.dcm", tmp_path / "a/1.dcm"]
    write_dicom(paths, levels, uid.ExplicitVRLittleEndian, sparse=True)
    slide = tile(paths[0], runtime, settings=TileSettings(size=64, mpp=1))
    assert np.array_equal(pixels_of(slide), cut(levels[1], slide.coords() // 2, 64))


def write_ome(path, levels, axes="YXS", metadata=(), **options):
    with tifffile.TiffWriter(path, ome=True) as tiff:
        for number, level in enumerate(levels):
            described = {"axes": axes, "PhysicalSizeX": 0.25, **dict(metadata)}
            tiff.write(
                level if axes == "YXS" else level.transpose(2, 0, 1),
                photometric="rgb" if "S" in axes else "minisblack",
                **{"tile": (128, 128), **options},
                **({"subfiletype": 1} if number else {"subifds": 1, "metadata": described}),
            )
        tiff.write(np.zeros((64, 96, 3), np.uint8), metadata={"Name": "label"})
    return path


@pytest.mark.parametrize(
    ("bits", "options"),
    [
        (8, {}),
        (8, {"compression": "jpeg2000", "compressionargs": {"reversible": True}}),
        (8, {"axes": "CYX", "compression": "lzw"}),
        (8, {"axes": "CYX", "tile": None}),
        (8, {"axes": "SYX", "planarconfig": "separate"}),
        (12, {"compression": "deflate", "predictor": True}),
        (14, {"axes": "CYX", "metadata": {"SignificantBits": 16}}),
        (16, {"tile": None}),
    ],
    ids=str,
)
def test_each_form_of_ome_tiff_gives_the_8_bit_tiles_of_the_right_level(
    runtime, tmp_path, bits, options
):
    # The finest level is blank, so tiles can only come from the second.
    levels = [np.full((2049, 2049, 3), 244, np.uint8), scene()]
    if bits > 8:
        levels = [np.uint16(level * ((2**bits - 1) / 255) + 0.5) for level in levels]
    slide = tile(write_ome(tmp_path / "a.ome.tif", levels, **options), runtime)
    assert cells(slide) == BLOCK
    assert np.array_equal(pixels_of(slide), cut(scene(), slide.coords() // 2))


def test_colour_planes_go_by_their_names(runtime, tmp_path):
    levels = levels_of(scene()[..., ::-1].repeat(2, 0).repeat(2, 1), (1, 2))
    names = {"Channel": {"Name": ["Blue", "Green", "Red"]}}
    slide = tile(write_ome(tmp_path / "a.ome.tif", levels, "CYX", names), runtime)
    assert np.array_equal(pixels_of(slide), cut(scene(), slide.coords() // 2))


@pytest.mark.parametrize("name", ["a.png", "a.tif", "tiles/0_0.png", "tiles/0_0.tif"])
def test_a_plain_image_of_12_bits_gives_the_8_bit_pixels(runtime, tmp_path, name):
    (tmp_path / "tiles").mkdir()
    imagecodecs.imwrite(tmp_path / name, tissue(128).astype(np.uint16) * 16)
    assert np.array_equal(
        pixels_of(tile(tmp_path / name.split("/")[0], runtime, 0.5)), [tissue(128)]
    )


def test_a_qptiff_is_read_from_the_levels_after_its_thumbnail(runtime, tmp_path):
    pages = [np.zeros((2048, 2048, 3), np.uint8), scene()[::8, ::8], scene()]
    with tifffile.TiffWriter(tmp_path / "a.qptiff") as tiff:
        for page, tiles in zip(pages, [(512, 512), None, None], strict=True):
            options = {"resolution": (4e4, 4e4), "resolutionunit": "CENTIMETER", "metadata": None}
            tiff.write(page, tile=tiles, software="PerkinElmer-QPI", **options)
    assert cells(tile(tmp_path / "a.qptiff", runtime)) == BLOCK


def test_fluorescence_several_scans_and_half_a_file_are_refused(runtime, tmp_path):
    write_ome(path := tmp_path / "a.ome.tif", [np.ones((256, 256, 5), np.uint16)] * 2, "CYX")
    assert "5 separate channels" in tile(path, runtime)
    with tifffile.TiffWriter(path) as tiff:
        for _ in range(2):
            tiff.write(scene(), tile=(128, 128), metadata={"PhysicalSizeX": 0.5})
    assert "2 scanned regions" in tile(path, runtime)
    whole = write_ome(path, levels_of(scene(), (1, 2)), "CYX").read_bytes()
    for kept in (0.001, 0.3, 0.9):
        path.write_bytes(whole[: int(kept * len(whole))])
        assert "truncated" in tile(path, runtime)
