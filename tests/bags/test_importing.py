import h5py
import numpy as np
import openslide
import pytest
import torch

from asc_kedro.bags.importing import import_features
from asc_kedro.bags.records import Bag
from asc_kedro.cohort.synthetic import write_slide
from asc_kedro.slides.reader import TileReader
from asc_kedro.slides.records import Source
from asc_kedro.slides.settings import TileSettings
from asc_kedro.slides.stage import tile_slides
from tests.slides.scenes import cut, levels_of, write_levels
from tests.support import SHARED, needs_shared, tissue, write_h5

FEATURES = np.arange(24, dtype=np.float32).reshape(3, 8)
COORDS = np.array([[0, 512], [512, 512], [1536, 512]])
TRIDENT = {"patch_size": 256, "patch_size_level0": 512, "target_magnification": 20}


def imported(runtime, *paths, mpp=None, **settings):
    return import_features(
        [Source(slide_id=path.stem, features=path, mpp=mpp) for path in paths],
        runtime,
        TileSettings(**settings),
    )


@pytest.mark.parametrize(
    ("datasets", "attributes"),
    [
        (
            {"features": FEATURES, "coords": COORDS},
            {"coords": TRIDENT, "features": {"encoder": "uni"}},
        ),
        ({"features": FEATURES, "coords": COORDS.astype(np.int32)}, {}),
        (
            {"feats": FEATURES.astype(np.float16), "coords": COORDS / 2},
            {"/": {"unit": "um", "tile_size_um": 256}},
        ),
        ({"feats": FEATURES, "coords": COORDS / 2}, {"/": {"unit": "um", "tile_size": 256}}),
        ({"feats": FEATURES, "coords": COORDS * 224 // 512}, {}),
        ({"features": FEATURES[None], "coords": COORDS[None]}, {}),
        ({"feats": FEATURES, "coords": COORDS}, {}),
    ],
    ids=["TRIDENT", "CLAM", "STAMP", "STAMP 2.0", "STAMP 1", "UNI2-h", "feats in pixels"],
)
def test_each_tools_file_gives_features_and_level_zero_coordinates(
    runtime, tmp_path, datasets, attributes
):
    bag = Bag.at(
        imported(runtime, write_h5(tmp_path / "a.h5", datasets, attributes), mpp=0.5)
        .imported["a"]
        .entry
    )
    assert np.array_equal(bag.features(), FEATURES) and np.array_equal(bag.coords(), COORDS)
    assert bag.summary.span == 512
    with h5py.File(bag.path) as file:
        assert not {"unit", "encoder", "feat_type", "tile_size", "tile_size_um"} & set(file.attrs)


def test_bare_arrays_of_one_tile_and_of_many_are_read(runtime, tmp_path):
    torch.save(torch.from_numpy(FEATURES[:1]).bfloat16(), tmp_path / "a.pt")
    np.save(tmp_path / "b.npy", many := np.resize(FEATURES, (200_000, 8)))
    bags = {
        name: Bag.at(each.entry)
        for name, each in imported(runtime, *tmp_path.glob("?.*")).imported.items()
    }
    assert np.array_equal(bags["a"].features(), FEATURES[:1]) and np.array_equal(
        bags["b"].features(), many
    )
    assert bags["a"].coords() is None


@pytest.mark.parametrize(
    ("datasets", "attributes", "cause"),
    [
        ({"features": FEATURES * np.nan}, {}, "NaN or infinite"),
        ({"features": FEATURES * 1e5}, {}, "overflow 16 bits"),
        ({"features": FEATURES * -1e5}, {}, "overflow 16 bits"),
        ({"features": FEATURES[:0]}, {}, "empty"),
        ({"features": FEATURES[:, :4]}, {}, "width is 4, but that of 2 other feature files is 8"),
        ({"features": FEATURES}, {"features": {"encoder": "gigapath"}}, "encoder is gigapath"),
        (
            {"features": FEATURES, "coords": COORDS},
            {"coords": {**TRIDENT, "patch_size": 512}},
            "512 px at 20x",
        ),
        ({"features": FEATURES, "coords": COORDS[:2]}, {}, "not one (x, y) for each"),
        ({"coords": COORDS}, {}, "only coordinates"),
    ],
)
def test_a_wrong_file_is_caught_by_its_slides_name(runtime, tmp_path, datasets, attributes, cause):
    usual = {"coords": TRIDENT, "features": {"encoder": "uni"}}
    good = [
        write_h5(tmp_path / f"{i}.h5", {"features": FEATURES + i, "coords": COORDS}, usual)
        for i in range(2)
    ]
    tiles = imported(runtime, write_h5(tmp_path / "bad.h5", datasets, attributes), *good)
    assert list(tiles.imported) == ["0", "1"] and cause in tiles.failures["bad"]


def test_a_pickle_is_never_run(runtime, tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save(Payload(), tmp_path / "a.pt")
    assert "more than a tensor" in imported(runtime, tmp_path / "a.pt").failures["a"]
    assert not (tmp_path / "ran").exists()


def test_a_file_that_is_not_what_its_name_says_fails_alone(runtime, tmp_path):
    for name in ("a.pt", "b.npy", "c.h5"):
        (tmp_path / name).write_text("hello world")
    write_h5(tmp_path / "d.h5", {"features/x": FEATURES}, {})
    failures = imported(runtime, *sorted(tmp_path.glob("?.*"))).failures
    assert list(failures) == list("abcd") and all(
        "unreadable" in reason for reason in failures.values()
    )


def test_microns_become_pixels_by_the_slides_own_resolution(runtime, tmp_path):
    write_slide(tmp_path / "a.tif", tissue(), 0.5)
    path = write_h5(
        tmp_path / "a.h5", {"feats": FEATURES, "coords": COORDS / 2}, {"/": {"tile_size_um": 256}}
    )
    tiles = import_features([Source(slide_id="a", path=tmp_path / "a.tif", features=path)], runtime)
    assert np.array_equal(Bag.at(tiles.imported["a"].entry).coords(), COORDS)


@needs_shared
def test_real_clam_files_are_read(runtime):
    tiles = imported(runtime, *(SHARED / "features").iterdir())
    bag = Bag.at(tiles.imported["clam-features"].entry)
    with h5py.File(SHARED / "features/clam-features.h5") as file:
        assert np.array_equal(bag.features(), file["features"][()].astype(np.float16))
        assert np.array_equal(bag.coords(), file["coords"]) and bag.summary.span == 256
    assert "only coordinates" in tiles.failures["clam-coords-only"]


@pytest.mark.parametrize(
    "content",
    [
        FEATURES,
        FEATURES.astype(np.float16)[None],
        {"features": FEATURES, "coords": torch.tensor(COORDS)},
    ],
    ids=["array", "leading axis", "named"],
)
def test_a_pt_file_may_hold_numpy_arrays(runtime, tmp_path, content):
    torch.save(content, tmp_path / "a.pt")
    bag = Bag.at(imported(runtime, tmp_path / "a.pt").imported["a"].entry)
    assert np.array_equal(bag.features(), FEATURES)
    assert np.array_equal(bag.coords(), COORDS if isinstance(content, dict) else None)


def test_an_array_of_objects_in_a_pt_file_is_not_loaded(runtime, tmp_path):
    torch.save(np.array([[1, None]]), tmp_path / "a.pt")
    assert list(imported(runtime, tmp_path / "a.pt").failures) == ["a"]


def test_a_slide_encoders_vector_is_a_bag_of_one(runtime, tmp_path):
    write_h5(tmp_path / "a.h5", {"features": FEATURES[0], "coords": COORDS}, {"coords": TRIDENT})
    write_h5(tmp_path / "b.h5", {"feats": FEATURES[0]}, {"/": {"feat_type": "slide"}})
    torch.save(torch.from_numpy(FEATURES[0]), tmp_path / "c.pt")
    np.save(tmp_path / "d.npy", FEATURES[0])
    bags = [
        Bag.at(file.entry) for file in imported(runtime, *tmp_path.glob("?.*")).imported.values()
    ]
    assert [(bag.features().tolist(), bag.coords()) for bag in bags] == [([[*range(8)]], None)] * 4


@pytest.mark.parametrize("microns", [256, 448])
def test_the_tile_size_of_stamps_first_files_is_said_and_can_be_set(
    runtime, tmp_path, capsys, microns
):
    apart = np.array([[0, 0], [2, 3], [5, 1]])
    path = write_h5(tmp_path / "a.h5", {"feats": FEATURES, "coords": 224 * apart}, {})
    bag = Bag.at(imported(runtime, path, mpp=0.5, stamp_microns=microns).imported["a"].entry)
    assert np.array_equal(bag.coords(), 2 * microns * apart) and bag.summary.span == 2 * microns
    assert f"{microns} microns wide" in capsys.readouterr().err


def test_tiles_that_come_with_features_are_read_as_their_maker_read_them(runtime, tmp_path):
    levels = levels_of(np.tile(tissue(), (4, 4, 1)), (1, 2), extra=1)
    slide = write_levels(tmp_path / "a.tif", levels, compression="deflate")
    coords = np.array([[0, 256], [512, 512], [256, 512]])

    def tiles(attributes):
        datasets = {"features": FEATURES, "coords": coords}
        path = write_h5(tmp_path / "a.h5", datasets, attributes)
        sources = [Source(slide_id="a", path=slide, features=path, mpp=0.25)]
        tiled = tile_slides(
            sources, TileSettings(size=128), runtime, import_features(sources, runtime)
        )
        return TileReader(tiled.slides["a"]).read(np.arange(3))[0]

    regions = [openslide.OpenSlide(slide).read_region(at, 1, (128, 128)) for at in coords.tolist()]
    stored = cut(levels[1], coords // 2)
    assert np.array_equal(tiles({}), np.array(regions)[..., :3]) and not np.array_equal(
        tiles({}), stored
    )
    assert np.array_equal(tiles({"/": {"asc_kedro_format": 1}}), stored)
