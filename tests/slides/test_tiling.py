import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

from asc_kedro.cohort.synthetic import GLASS, write_slide
from asc_kedro.slides.reader import TileReader
from asc_kedro.slides.records import Source
from asc_kedro.slides.settings import TileSettings
from asc_kedro.slides.stage import tile_slides
from tests.support import SHARED, needs_shared, tissue

SETTINGS = TileSettings(size=128, mpp=0.5)
BLOCK = {(x, y) for x in (1, 2, 3) for y in (1, 2, 3)}


def scene(patch=None, glass=GLASS):
    """Glass of 8 x 8 tiles, with a patch on the tiles of BLOCK."""
    pixels = np.full((1024, 1024, 3), glass, np.uint8)
    pixels[128:512, 128:512] = tissue(384) if patch is None else patch
    return pixels


def tile(path, runtime, mpp=None, settings=SETTINGS):
    tiles = tile_slides([Source(slide_id="s", path=path, mpp=mpp)], settings, runtime)
    return tiles.slides.get("s") or tiles.failures["s"]


def cells(slide):
    return set(map(tuple, (slide.coords() // slide.tiling.grid.span).tolist()))


def found(pixels, runtime):
    write_slide(path := runtime.store.with_name("slide.tif"), pixels, mpp=0.5)
    return tile(path, runtime)


def pixels_of(slide):
    return TileReader(slide).read(np.arange(slide.tiling.count))[0]


@pytest.mark.parametrize(
    ("zoom", "downsamples"), [(1, (1,)), (2, (1, 2, 4)), (2, (1, 4)), (2, (1,)), (1.5, (1, 4))]
)
def test_the_same_tissue_at_any_resolution_gives_the_same_tiles(
    runtime, tmp_path, zoom, downsamples
):
    reference = found(scene(), runtime)
    zoomed = cv2.resize(scene(), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    write_slide(tmp_path / "other.tif", zoomed, 0.5 / zoom, downsamples)
    other = tile(tmp_path / "other.tif", runtime)
    assert cells(other) == cells(reference) == BLOCK
    assert np.abs(pixels_of(other).astype(int) - pixels_of(reference)).mean() < 4


@pytest.mark.parametrize("glass", [GLASS, 255, (222, 222, 222), (240, 230, 238), (243, 240, 228)])
def test_pale_tissue_is_kept_on_glass_of_any_tint(runtime, glass):
    pale = np.array(glass) * (tissue(384) / GLASS) ** 0.2
    assert cells(found(scene(pale, glass), runtime)) == BLOCK


def test_fat_is_kept(runtime):
    fat = np.full((384, 384, 3), GLASS, np.uint8)
    for x in range(0, 400, 64):
        for y in range(0, 400, 56):
            cv2.circle(fat, (x + y // 56 % 2 * 32, y), 33, (215, 140, 190), 3)
    assert cells(found(scene(fat), runtime)) == BLOCK


def test_a_slide_without_glass_is_kept_whole(runtime):
    assert found(tissue(512), runtime).tiling.count == 16


def test_a_biopsy_of_one_tile_is_found(runtime):
    pixels = scene(GLASS)
    pixels[256:384, 640:768] = tissue(128)
    assert cells(found(pixels, runtime)) == {(5, 2)}


@pytest.mark.parametrize(
    "ink",
    [
        (30, 50, 170),
        (130, 170, 225),
        (30, 130, 90),
        (150, 205, 170),
        (25, 25, 32),
        (0, 0, 0),
        (120, 122, 118),
    ],
)
def test_pen_padding_and_coverslip_edges_are_not_tissue(runtime, ink):
    pixels = scene()
    cv2.line(pixels, (700, 0), (900, 1023), ink, 110)
    assert cells(found(pixels, runtime)) == BLOCK


def test_blue_tissue_is_kept_and_blue_pen_beside_it_is_not(runtime):
    pixels = scene(tissue(384)[..., [1, 0, 2]])
    cv2.line(pixels, (700, 0), (900, 1023), (30, 50, 170), 110)
    assert cells(found(pixels, runtime)) == BLOCK


def test_blank_glass_fails(runtime):
    noisy = np.random.default_rng(0).normal(235, 3, (512, 512, 3)).astype(np.uint8)
    assert found(noisy, runtime) == "no tissue was found"


def test_transparent_areas_are_white(runtime, tmp_path):
    rgba = np.dstack([tissue(), np.full((256, 256), 255, np.uint8)])
    rgba[:, 96:] = (90, 10, 90, 0)
    Image.fromarray(rgba).save(tmp_path / "slide.png")
    slide = tile(tmp_path / "slide.png", runtime, mpp=0.5)
    assert cells(slide) == {(0, 0), (0, 1)}
    assert (pixels_of(slide)[:, :, 96:] == 255).all()


def test_a_partial_edge_tile_is_padded_with_white(runtime):
    pixels = pixels_of(found(tissue()[:128, :200], runtime))
    assert (pixels[1, :, 72:] == 255).all() and pixels[1, :, :72].mean() < 200


@pytest.mark.parametrize("options", [{"tile": (128, 128), "compression": "jpeg"}, {}])
def test_ome_tiff_gives_its_resolution(runtime, tmp_path, options):
    metadata = {"axes": "YXS", "PhysicalSizeX": 500, "PhysicalSizeXUnit": "nm"}
    tifffile.imwrite(
        tmp_path / "a.ome.tif", scene(), photometric="rgb", metadata=metadata, **options
    )
    assert cells(tile(tmp_path / "a.ome.tif", runtime)) == BLOCK


@pytest.mark.parametrize(
    ("mpp", "cause"),
    [(352.8, "352.8 microns.*mpp column"), (1000, "mpp column"), (0.55, "0.55.*0.5")],
)
def test_an_absurd_or_coarse_resolution_fails_and_the_table_can_override_it(
    runtime, tmp_path, mpp, cause
):
    write_slide(tmp_path / "slide.tif", scene(), mpp)
    assert pd.Series([tile(tmp_path / "slide.tif", runtime)]).str.contains(cause).all()
    assert cells(tile(tmp_path / "slide.tif", runtime, mpp=0.5)) == BLOCK


def test_a_missing_resolution_is_not_guessed(runtime, tmp_path):
    Image.fromarray(scene()).save(tmp_path / "slide.jpg")
    assert "mpp column" in tile(tmp_path / "slide.jpg", runtime)


@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.98])
def test_a_truncated_file_fails(runtime, tmp_path, kept):
    write_slide(path := tmp_path / "slide.tif", scene(), 0.5)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert "truncated" in tile(path, runtime)


@pytest.mark.parametrize("level", [0, 1])
def test_a_corrupt_tile_costs_only_itself(runtime, tmp_path, level):
    write_slide(path := tmp_path / "slide.tif", np.tile(tissue(), (5, 5, 1)), 0.5)
    with tifffile.TiffFile(path) as tiff, path.open("r+b") as file:
        file.seek(tiff.pages[level].dataoffsets[1] + tiff.pages[level].databytecounts[1] // 2)
        file.write(b"\xff\xd9" * 20)
    slide = tile(path, runtime)
    assert slide.tiling.count == 100
    assert len(pixels_of(slide)) == (100 if level else 96)


def test_too_many_tiles_are_refused(runtime, tmp_path, monkeypatch):
    monkeypatch.setattr("asc_kedro.slides.tiling.MAX_TILES", 63)
    assert "64 tiles" in found(scene(), runtime)


@needs_shared
def test_the_mosaics_tiles_are_found(runtime):
    truth = pd.read_csv(SHARED / "lymph-mosaic/tile_truth.csv")
    sources = [Source(slide_id=p.stem, path=p) for p in (SHARED / "lymph-mosaic/slides").iterdir()]
    tiles = tile_slides(sources, TileSettings(size=96, mpp=0.972), runtime)
    ours = {(name, *xy) for name, slide in tiles.slides.items() for xy in slide.coords().tolist()}
    expected = set(zip(truth["slide_id"], truth["x"], truth["y"], strict=True))
    assert len(ours & expected) / len(ours | expected) > 0.99
