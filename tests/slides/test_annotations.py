import json

import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image

from asc_kedro.cohort.demo import write_asap
from asc_kedro.slides.annotations.labels import NEITHER, label_tiles
from asc_kedro.slides.annotations.lesions import read_lesions
from asc_kedro.slides.annotations.settings import AnnotationSettings
from asc_kedro.slides.annotations.shapes import AnnotationError
from asc_kedro.slides.grid import Grid
from tests.support import SHARED, needs_shared


def grid(side=1000, origin=(0, 0)):
    return Grid(
        whole=(side, side),
        origin=origin,
        extent=tuple(side - at for at in origin),
        span=100,
        size=100,
        mpp=1,
    )


def square(low, high):
    return [(low, low), (high, low), (high, high), (low, high)]


def read(path, on=None, outputs=("tumor",), **settings):
    return read_lesions(path, on or grid(), outputs, AnnotationSettings(**settings))


@pytest.fixture
def asap(tmp_path):
    def write(*outlines):
        write_asap(tmp_path / "a.xml", list(outlines))
        return tmp_path / "a.xml"

    return write


def feature(geometry, **classification):
    properties = {"classification": classification} if classification else {}
    return {
        "type": "Feature",
        "geometry": shapely.geometry.mapping(geometry),
        "properties": properties,
    }


@pytest.mark.parametrize(
    ("lesion", "hole"),
    [("_0", "_2"), ("_1", "_2"), ("Tumor", "Exclusion"), ("metastases", "normal")],
)
def test_exclusions_are_cut_out_and_a_lesion_inside_one_is_kept(asap, lesion, hole):
    path = asap((lesion, square(400, 500)), (hole, square(200, 700)), (lesion, square(0, 900)))
    assert read(path).area().area == 900**2 - 500**2 + 100**2


def test_decimal_commas_rectangles_splines_and_dots_are_read(asap):
    path = asap(
        ("Tumor", [(0.5, 0.5), (10.5, 20.5)]),
        ("Tumor", square(100, 110)),
        ("Tumor", square(200, 300)),
    )
    text = path.read_text().replace(".5", ",5")
    for kind in ("Rectangle", "Spline", "PointSet"):
        text = text.replace("Polygon", kind, 1)
    path.write_text(text)
    assert read(path).area().area == 200 + 100


def test_a_self_crossing_ring_keeps_both_halves(asap):
    assert read(asap(("Tumor", [(0, 0), (100, 100), (100, 0), (0, 100)]))).area().area == 5000


def test_ungrouped_shapes_are_lesions_only_by_themselves(asap):
    assert read(asap(("None", square(0, 10)))).area().area == 100
    mixed = asap(("None", square(0, 10)), ("Tumor", square(20, 40)), ("stroma", square(50, 90)))
    with pytest.raises(AnnotationError, match="None, stroma"):
        read(mixed)
    assert read(mixed, lesion=["None"], ignore=["Stroma"]).area().area == 500


def test_a_group_named_as_a_class_belongs_to_that_class(asap):
    lesions = read(asap(("g3", square(0, 10)), ("G4", square(20, 40))), outputs=("G3", "G4"))
    assert [lesions.area([name]).area for name in ("G3", "G4")] == [100, 400]


@pytest.mark.parametrize(
    "wrap", [lambda f: {"type": "FeatureCollection", "features": f}, lambda f: f, lambda f: f[0]]
)
def test_geojson_is_read_in_each_form_from_the_slides_bounds(tmp_path, wrap):
    area = shapely.MultiPolygon([(square(0, 100), [square(10, 20)]), (square(200, 210), [])])
    features = [
        feature(area, names=["Tumor", "Positive"]),
        feature(shapely.Point(5, 5), name="Mitosis"),
        feature(shapely.LineString([(0, 0), (9, 9)])),
    ]
    (tmp_path / "a.geojson").write_text("\ufeff" + json.dumps(wrap(features)), encoding="utf-8")
    assert (
        read(tmp_path / "a.geojson", grid(origin=(30, 40)))
        .area()
        .equals(shapely.affinity.translate(area, 30, 40))
    )


@pytest.mark.parametrize("name", ["mask.png", "mask.tif"])
@pytest.mark.parametrize(("downsample", "value"), [(1, 1), (4, 255), (100, 7)])
def test_a_mask_may_be_at_any_downsample(tmp_path, name, downsample, value):
    mask = np.zeros((1000, 1000), np.uint8)
    mask[100:400, 200:700], mask[200:300, 300:400] = value, 0
    Image.fromarray(mask[::downsample, ::downsample]).save(tmp_path / name)
    assert (
        read(tmp_path / name)
        .area()
        .equals(shapely.box(200, 100, 700, 400) - shapely.box(300, 200, 400, 300))
    )


def test_a_mask_of_several_values_or_another_shape_needs_the_users_word(tmp_path):
    Image.fromarray(np.uint8([[0, 1], [2, 1]])).save(tmp_path / "mask.png")
    with pytest.raises(AnnotationError, match="1, 2"):
        read(tmp_path / "mask.png")
    assert read(tmp_path / "mask.png", lesion=[2], ignore=[1]).area().bounds == (0, 500, 500, 1000)
    Image.new("L", (100, 50), 1).save(tmp_path / "mask.png")
    with pytest.raises(AnnotationError, match="not the slide's shape"):
        read(tmp_path / "mask.png")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "a.xml",
            '<!DOCTYPE a [<!ENTITY b "c">]><ASAP_Annotations>&b;</ASAP_Annotations>',
            "plain",
        ),
        ("a.xml", "<ASAP_Annotations><Annotations>", "well-formed"),
        ("a.xml", "<Annotations/>", "not ASAP's"),
        ("a.geojson", '{"features": [{"geometry": {"type": "Polygon"}}]}', "not GeoJSON"),
        ("a.geojson", "[" * 2_000_001, "limit"),
        ("a.geojson", json.dumps(feature(shapely.box(2000, 0, 2100, 100))), "wholly outside"),
    ],
    ids=range(6),
)
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(AnnotationError, match=cause):
        read(tmp_path / name)


def test_a_straddling_tile_is_neither_and_a_tiny_lesion_is_not_lost():
    area = shapely.box(0, 0, 150, 100) | shapely.box(395, 40, 402, 45)
    assert label_tiles(area, np.array([(x, 0) for x in range(0, 500, 100)]), 100).tolist() == [
        1,
        NEITHER,
        0,
        1,
        0,
    ]


@needs_shared
def test_the_mosaics_tile_labels_equal_the_truth():
    truth = pd.read_csv(SHARED / "lymph-mosaic/tile_truth.csv").set_index("slide_id")
    for path in (SHARED / "lymph-mosaic/annotations").iterdir():
        own = truth.loc[path.stem]
        assert label_tiles(
            read(path, grid(1152)).area(), own[["x", "y"]].to_numpy(), 96
        ).tolist() == list(own["tumor"])


@needs_shared
def test_a_real_camelyon_annotation_gives_its_three_lesions():
    parts = shapely.get_parts(
        read(SHARED / "camelyon/patient_004_node_4.xml", grid(300_000)).area()
    )
    assert len(parts) == 3 and shapely.get_num_coordinates(parts).sum() == 35 + 3
