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
from tests.slides.scenes import scene, write_ndpi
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


def feature(geometry, facts=(), **classification):
    properties = dict(facts) | ({"classification": classification} if classification else {})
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
        ("a.xml", "<svg/>", "not the XML of ASAP"),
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


def geojson(folder, *features):
    (folder / "a.geojson").write_text(json.dumps(features))
    return folder / "a.geojson"


@pytest.mark.parametrize(
    "mark",
    [
        lambda cell: cell["properties"].update(objectType="cell"),
        lambda cell: cell["properties"].update(objectType="tile"),
        lambda cell: cell["properties"].update(object_type="detection"),
        lambda cell: cell.update(id="PathCellObject"),
    ],
)
def test_cells_are_not_lesions_and_nor_is_the_unclassed_field_around_them(tmp_path, mark):
    mark(cell := feature(shapely.box(500, 500, 520, 520), name="Tumor"))
    outline = feature(shapely.box(0, 0, 100, 100), {"objectType": "annotation"}, name="Tumor")
    assert read(geojson(tmp_path, outline, cell)).area().area == 100**2
    with pytest.raises(AnnotationError, match="whether None are lesions"):
        read(geojson(tmp_path, feature(shapely.box(0, 0, 900, 900)), cell))


def test_a_shape_without_a_class_goes_by_the_name_that_the_user_gave(tmp_path, asap):
    named = [feature(shapely.box(0, 0, n, n), {"name": name}) for n, name in ((9, "A"), (99, "B"))]
    assert read(geojson(tmp_path, *named), lesion=["A"], ignore=["B"]).area().area == 81
    path = asap(("None", square(0, 10)))
    text = path.read_text()
    for name, area in ("Annotation 3", 100), ("_2", 100), ("normal", 0):
        path.write_text(text.replace('Name="None"', f'Name="{name}"'))
        assert read(path).area().area == area


def imagescope(folder, *layers):
    """A layer is its name and its regions; a region, its attributes and its vertices."""

    def region(attributes, points):
        vertices = "".join(f'<Vertex X="{x}" Y="{y}" Z="0"/>' for x, y in points)
        return f"<Region {attributes}><Attributes/><Vertices>{vertices}</Vertices></Region>"

    body = "".join(
        f'<Annotation Id="{number}" Name="{name}"><Regions><RegionAttributeHeaders/>'
        f"{''.join(region(*facts) for facts in regions)}</Regions></Annotation>"
        for number, (name, *regions) in enumerate(layers, 1)
    )
    (folder / "a.xml").write_text(f'<Annotations MicronsPerPixel="0.5">{body}</Annotations>')
    return folder / "a.xml"


def test_imagescopes_negative_regions_are_holes_in_their_own_layer(tmp_path):
    hole = 'Type="0" NegativeROA="1"'
    tumour = ("Tumor", ('Type="1"', square(0, 512)), (hole, square(100, 200)))
    stroma = ("Stroma", ('Type="0"', square(0, 900)), (hole, square(0, 512)))
    assert (
        read(imagescope(tmp_path, tumour, stroma), ignore=["Stroma"]).area().area == 512**2 - 100**2
    )
    apart = imagescope(tmp_path, tumour[:2], ("", (hole, square(0, 10))))
    assert read(apart).area().area == 512**2 - 10**2


def test_imagescopes_ellipses_have_an_area_and_its_rulers_none(tmp_path):
    regions = ('Type="2"', [(300, 100), (100, 200)]), ('Type="4"', square(500, 900))
    area = read(imagescope(tmp_path, ("", *regions))).area()
    assert area.area == pytest.approx(np.pi * 100 * 50, rel=1e-3)
    assert area.bounds == pytest.approx((100, 100, 300, 200))


def test_imagescopes_unnamed_layers_go_by_their_text_or_need_the_users_word(tmp_path):
    path = imagescope(tmp_path, ("", ('Text=""', square(0, 10))), ("", ("", square(20, 40))))
    with pytest.raises(AnnotationError, match="Layer 1, Layer 2"):
        read(path)
    assert read(path, lesion=["Layer 2"], ignore=["Layer 1"]).area().area == 400
    texts = ('Text="Tumor"', square(0, 30)), ('Text="normal"', square(0, 10))
    assert read(imagescope(tmp_path, ("", *texts))).area().area == 800


def test_ndpa_is_placed_by_the_scans_offset_from_the_centre_of_the_glass(tmp_path):
    slide = write_ndpi(
        tmp_path / "a.ndpi", scene()[:800, :1000], (0.5, 0.4), (7_000_000, -2_000_000)
    )

    def at(x, y):
        return f"<x>{7_000_000 + (x - 500) * 500}</x><y>{-2_000_000 + (y - 400) * 400}</y>"

    points = "".join(f"<point>{at(*point)}</point>" for point in square(100, 300))
    marks = [
        ("Tumor", "freehand", f"<closed>1</closed><pointlist>{points}</pointlist>"),
        ("Tumor", "circle", f"{at(600, 600)}<radius>20000</radius>"),
        ("margin", "freehand", f"<closed>0</closed><pointlist>{points}</pointlist>"),
        ("look", "pin", at(5, 5)),
    ]
    views = "".join(
        f'<ndpviewstate><title>{title}</title>{at(0, 0)}<annotation type="{kind}">{body}'
        "</annotation></ndpviewstate>"
        for title, kind, body in marks
    )
    (path := tmp_path / "a.ndpi.ndpa").write_text(f"<annotations>{views}</annotations>")
    area = read_lesions(path, grid(), ("tumor",), AnnotationSettings(), slide).area()
    bounds = sorted(shapely.bounds(shapely.get_parts(area)).round(3).tolist())
    assert bounds == [[100, 100, 300, 300], [560, 550, 640, 650]]
    with pytest.raises(AnnotationError, match="only on the NDPI"):
        read(path)


def test_a_masks_colours_are_groups_and_its_soft_edges_are_not(tmp_path):
    colours = np.uint8([[(255, 0, 0), (0, 255, 0)], [(0, 0, 0), (0, 255, 0)]])
    Image.fromarray(colours).save(path := tmp_path / "mask.png")
    with pytest.raises(AnnotationError, match="rgb_0_255_0, rgb_255_0_0"):
        read(path)
    assert read(path, lesion=["rgb_255_0_0"]).area().bounds == (0, 0, 500, 500)
    Image.fromarray(np.uint8(np.pad(np.full((30, 30), 255), 35))).save(tmp_path / "mask.jpg")
    assert read(tmp_path / "mask.jpg").area().equals(shapely.box(350, 350, 650, 650))


@needs_shared
def test_real_named_shapes_and_a_real_mask_give_only_their_lesions():
    named = read(SHARED / "faults/qupath05.geojson", grid(300_000), lesion=["UT"], ignore=["I"])
    assert named.area().area == pytest.approx(51_688, abs=1)
    path = SHARED / "faults/patient_004_node_4_mask.png"
    cells = grid().model_copy(update={"whole": Image.open(path).size})
    assert read(path, cells, ("1",), lesion=[2]).area().area == 4
