import cv2
import numpy as np
import pandas as pd
import pytest

from asc_kedro.cohort.synthetic import GLASS
from asc_kedro.slides.overview import read_overview
from asc_kedro.slides.settings import TileSettings
from asc_kedro.slides.slide import open_slide
from asc_kedro.slides.tissue.mask import tissue_share
from tests.slides.scenes import BLOCK, SETTINGS, TISSUE, cells, found, scene, tile
from tests.support import SHARED, needs_shared, tissue

NATIVE = TileSettings(size=16, mpp=8)
"""For pictures that are overviews already."""


def grey(pixels):
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None].repeat(3, 2)


TURNS = {
    "plain": lambda pixels: pixels,
    "grey": grey,
    "green": lambda pixels: pixels[..., [1, 0, 2]],
    "greenish": lambda pixels: 255 - (255 - grey(pixels)) * (1, 0.8, 0.95),
    "faint": lambda pixels: 255 - (255 - pixels) * 0.2,
    "faint and grey": lambda pixels: 255 - (255 - grey(pixels)) * 0.25,
    "yellowed": lambda pixels: pixels * (0.97, 0.92, 0.72),
}


def turned(pixels, turn):
    return np.ascontiguousarray(TURNS[turn](pixels), np.uint8)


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


@pytest.mark.parametrize("turn", TURNS)
def test_tissue_of_any_colour_is_kept(runtime, turn):
    assert cells(found(turned(scene(), turn), runtime)) == BLOCK


@pytest.mark.parametrize("turn", ["grey", "greenish", "faint and grey"])
def test_a_faded_piece_is_kept_beside_a_usual_one(runtime, turn):
    pixels = scene()
    pixels[640:896, 640:896] = turned(tissue(seed=1), turn)
    assert cells(found(pixels, runtime)) == BLOCK | {(5, 5), (5, 6), (6, 5), (6, 6)}


@pytest.mark.parametrize("tint", [(0.97, 0.93, 0.75), (0.98, 0.93, 0.96), (0.8, 0.8, 0.8)])
def test_a_streak_or_a_patch_on_the_glass_is_not_tissue_even_where_it_crosses_some(runtime, tint):
    stain = np.zeros((1024, 1024), np.float32)
    stain[280:400], stain[700:, 500:] = 1, 1
    stain = cv2.GaussianBlur(stain, (0, 0), 12)[..., None]
    assert cells(found(np.uint8(scene() * np.array(tint) ** stain), runtime)) == BLOCK


@pytest.mark.parametrize("ink", [(30, 50, 170), (30, 130, 90), (25, 22, 15)])
def test_a_mottled_stroke_with_a_soft_rim_is_not_tissue(runtime, ink):
    stroke = cv2.line(np.zeros((1024, 1024), np.float32), (700, 0), (900, 1023), 1, 150)
    mottle = cv2.resize(np.random.default_rng(0).normal(1, 0.03, (64, 64)), (1024, 1024))
    depth = (cv2.GaussianBlur(stroke, (0, 0), 15) * mottle)[..., None]
    assert cells(found(np.uint8(scene() * (np.array(ink) / 255) ** depth), runtime)) == BLOCK


def test_pen_over_tissue_is_left_out_unless_the_user_keeps_it(runtime):
    pixels = scene()
    pixels[512:896, 128:512] = pixels[128:512, 512:896] = TISSUE
    everything = cells(found(pixels, runtime))
    pixels[:, 256:384] = pixels[:, 256:384] * (0.3, 0.85, 0.55)
    assert cells(found(pixels, runtime)) == {(x, y) for x, y in everything if x != 2}
    assert cells(found(pixels, runtime, SETTINGS.model_copy(update={"remove_pen": False}))) >= BLOCK


@pytest.mark.parametrize(("inside", "count"), [((150, 105, 60), 36), (GLASS, 32)])
def test_smooth_stain_within_tissue_is_kept_and_a_lumen_is_not(runtime, inside, count):
    pixels = np.full((1024, 1024, 3), GLASS, np.uint8)
    pixels[128:896, 128:896] = np.tile(TISSUE, (2, 2, 1))
    pixels[384:640, 384:640] = inside
    assert found(pixels, runtime).tiling.count == count


def test_tissue_is_found_alike_across_the_blocks_of_a_large_overview():
    piece = turned(cv2.resize(scene(), (128, 128), interpolation=cv2.INTER_AREA), "grey")
    expected = np.roll(np.tile(tissue_share(piece), (9, 9)), (-2, -2), (0, 1))
    whole = tissue_share(np.roll(np.tile(piece, (9, 9, 1)), (-32, -32), (0, 1)))
    assert np.array_equal(whole[4:-4, 4:-4], expected[4:-4, 4:-4]) and whole.any()


@needs_shared
def test_a_real_pen_stroke_has_no_tissue(runtime):
    assert tile(SHARED / "faults/pen_black.png", runtime, 8, NATIVE) == "no tissue was found"


@needs_shared
def test_real_pale_tissue_is_kept_without_the_coverslips_edge_and_a_streak(runtime):
    kept = cells(tile(SHARED / "faults/coverslip_edge.png", runtime, 8, NATIVE))
    pale = {(x, y) for x in range(63, 70) for y in range(12, 16)}
    dark = {(x, y) for x in range(43, 53) for y in range(19, 22)}
    assert kept >= pale | dark
    assert all(y > 6 and x > 33 for x, y in kept) and not {(57, 17), (76, 17)} & kept


@needs_shared
@pytest.mark.parametrize(("turn", "blur"), [("grey", 0.7), ("faint", 1.0)])
def test_real_tissue_is_kept_where_the_scan_is_out_of_focus(turn, blur):
    slide = open_slide(SHARED / "slides/cmu-1-small-region.svs")
    overview = read_overview(slide, slide.grid(128, 128, 0.5))[0]
    soft = cv2.GaussianBlur(turned(overview, turn), (0, 0), blur)
    ours, expected = (tissue_share(pixels) >= 0.25 for pixels in (soft, overview))
    assert (ours & expected).sum() > 0.85 * (ours | expected).sum()


@pytest.fixture(scope="module")
def mosaic():
    slides = {path.stem: open_slide(path) for path in (SHARED / "lymph-mosaic/slides").iterdir()}
    return {name: read_overview(s, s.grid(96, 96, 0.972))[0] for name, s in slides.items()}


@needs_shared
@pytest.mark.parametrize("turn", TURNS)
def test_the_mosaics_tiles_are_found_in_any_colour(mosaic, turn):
    truth = pd.read_csv(SHARED / "lymph-mosaic/tile_truth.csv")
    ours = {
        (name, 96 * x, 96 * y)
        for name, overview in mosaic.items()
        for y, x in np.argwhere(tissue_share(turned(overview, turn)) >= 0.25).tolist()
    }
    expected = set(zip(truth["slide_id"], truth["x"], truth["y"], strict=True))
    assert len(ours & expected) / len(ours | expected) > 0.99
