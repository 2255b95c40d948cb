import json

import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

from asc_kedro.cohort.synthetic import write_slide
from asc_kedro.runtime.arrays import write_arrays
from asc_kedro.runtime.store import Job
from asc_kedro.slides.records import COORDS, SUMMARY, THUMBNAIL
from tests.slides.scenes import (
    BLOCK,
    SETTINGS,
    cells,
    found,
    levels_of,
    pixels_of,
    scene,
    tile,
    write_levels,
)
from tests.support import tissue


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


@pytest.mark.parametrize(
    ("extra", "mpp", "moved", "reused"),
    [(0, 1, False, True), (1, 0.5, False, True), (1, 1, False, False), (0, 1, True, False)],
    ids=["exact pyramid", "level 0", "blurred", "other tiles"],
)
def test_tiles_keep_their_earlier_hash_only_if_their_places_and_pixels_are_unchanged(
    runtime, tmp_path, extra, mpp, moved, reused
):
    """Bags are stored by this hash."""
    path = write_levels(tmp_path / "a.tif", levels_of(scene(), extra=extra), compression="jpeg")
    settings = SETTINGS.model_copy(update={"mpp": float(mpp)})
    fresh = tile(path, runtime.model_copy(update={"store": tmp_path / "other"}), 0.5, settings)

    def write_earlier(folder):
        summary = {"format": 1, **fresh.tiling.model_dump(exclude={"painted"})}
        (folder / SUMMARY).write_text(json.dumps(summary))
        write_arrays(folder / COORDS, {"coords": fresh.coords() + 256 * moved})
        Image.new("RGB", (8, 8)).save(folder / THUMBNAIL)

    released = {"size": 128, "mpp": float(mpp), "min_tissue": 0.25, "remove_pen": True}
    inputs = {"slide": fresh.content, "mpp": 0.5, "settings": released}
    earlier = runtime.artifacts.fetch(Job("tiles", 1, inputs, write_earlier))
    assert (
        tile(path, runtime, 0.5, settings).entry.digest
        == (earlier if reused else fresh.entry).digest
    )
