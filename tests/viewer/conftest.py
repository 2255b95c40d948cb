"""A folder of results whose pixels and tile scores are known."""

import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

from asc_kedro.bags.records import Bag
from asc_kedro.cohort.records import Cohort, Row
from asc_kedro.cohort.synthetic import write_slide
from asc_kedro.evaluation.scored import Scored
from asc_kedro.report.layers import layers_job
from asc_kedro.report.listing import listed_slides
from asc_kedro.report.publish import publish
from asc_kedro.report.views import make_view
from asc_kedro.runtime.runner import Runtime
from asc_kedro.slides.records import Source
from asc_kedro.slides.stage import tile_slides
from tests.slides.scenes import SETTINGS, TISSUE, scene
from tests.support import BINARY, store_bag, viewing
from tests.viewer.known import HOT, MARKUP, OFFSET, PIXELS

LEICA = """<?xml version="1.0"?>
<scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">
<collection sizeX="2000000" sizeY="2000000"><barcode>YQ==</barcode><image>
<creationDate>2020-01-01T00:00:00Z</creationDate><device model="m" version="1"/>
<pixels sizeX="1024" sizeY="1024"><dimension sizeX="1024" sizeY="1024" r="0" ifd="0"/></pixels>
<view sizeX="512000" sizeY="512000" offsetX="{}" offsetY="{}"/>
<scanSettings><objectiveSettings><objective>20</objective></objectiveSettings>
<illuminationSettings><numericalAperture>0.4</numericalAperture>
<illuminationSource>brightfield</illuminationSource>
</illuminationSettings></scanSettings></image></collection></scn>"""
RESULTS = {
    "plain": ("tumor", 0.9),
    "offset": ("tumor", 0.45),
    "images": ("normal", 0.2),
    "features": ("normal", 0.1),
    "moved": ("tumor", 0.7),
    MARKUP: ("normal", 0.99),
}


def write_slides(folder):
    paths = {name: folder / f"{number}.tif" for number, name in enumerate(RESULTS)}
    for name in ("plain", "moved", MARKUP):
        write_slide(paths[name], PIXELS if name == "plain" else scene(TISSUE), mpp=0.5)
    description = LEICA.format(*(500 * np.array(OFFSET)))
    tifffile.imwrite(
        paths["offset"], PIXELS, tile=(128, 128), description=description, metadata=None
    )
    paths["images"].mkdir()
    for x in (128, 256, 384):
        for y in (128, 256, 384):
            Image.fromarray(PIXELS[y : y + 128, x : x + 128]).save(
                paths["images"] / f"x{x}_y{y}.png"
            )
    return {name: Source(slide_id=name, path=path, mpp=0.5) for name, path in paths.items()}


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """The tile at HOT scores 1 on every slide, and the others 0."""
    folder = tmp_path_factory.mktemp("slides")
    runtime, sources = Runtime(store=folder / "store"), write_slides(folder)
    tiles = tile_slides([s for name, s in sources.items() if name != "features"], SETTINGS, runtime)
    assert tiles.grid("offset").origin == OFFSET
    sources["moved"].path.unlink()
    rows = {
        name: Row(number=0, source=sources[name], patient=name, target=(int(label == "tumor"),))
        for name, (label, _) in RESULTS.items()
    }
    cohort = Cohort(name="slides.csv", task=BINARY, rows=rows)
    scores, half = np.array([[score] for _, score in RESULTS.values()]), np.array([0.5])
    result = Scored("final", "0", 0, "test", list(rows.values()), scores, BINARY, half, half, half)
    jobs = {}
    for name in RESULTS:
        coords = tiles.slides.get(name, tiles.slides["plain"]).coords()
        stored = store_bag(runtime, coords[None] / 1000, coords=coords)
        bag = Bag(entry=stored.entry, summary=stored.summary.model_copy(update={"span": 128}))
        hot = (coords - (OFFSET if name == "offset" else 0) == HOT).all(1, keepdims=True)
        jobs[name] = layers_job(tiles.slides.get(name), bag, hot.astype(np.float32))
    slides = listed_slides(cohort, tiles, [result], {})
    return make_view(MARKUP, BINARY, False, slides, jobs, runtime).files()


@pytest.fixture(scope="module")
def served(files, tmp_path_factory):
    publish(files, folder := tmp_path_factory.mktemp("results") / "study")
    with viewing(folder) as address:
        yield folder, address
    shutil.rmtree(folder)
